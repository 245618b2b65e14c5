#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "outbox/options.h"
#include "rules/record.h"

namespace outbox {

/// Why an origin's requests are held.
struct OriginTrouble {
  Time notBefore;    ///< From Retry-After.
  int failures = 0;  ///< Probes that did not connect. Above 0 the origin is down.
  Time probeAt;
};

/// Any thread may read it. There can be thousands of origins, so the copies of Conditions share one.
class TroubledOrigins {
 public:
  [[nodiscard]] std::optional<OriginTrouble> find(const std::string& origin) const;
  [[nodiscard]] std::vector<std::string> names() const;
  void set(const std::string& origin, const std::optional<OriginTrouble>& trouble);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, OriginTrouble> origins_;
};

/// Everything outside a request that decides whether it may go.
struct Conditions {
  Network network;
  bool wifiOnly = false;
  bool allPaused = false;
  std::set<std::string> pausedKeys;
  std::shared_ptr<TroubledOrigins> origins = std::make_shared<TroubledOrigins>();

  [[nodiscard]] bool paused(const std::string& key) const { return allPaused || pausedKeys.contains(key); }
  [[nodiscard]] bool needsWifi(WifiRule rule) const {
    return rule == WifiRule::QueueSetting ? wifiOnly : rule == WifiRule::WifiOnly;
  }
  [[nodiscard]] bool networkAllows(WifiRule rule) const { return network.online && (network.wifi || !needsWifi(rule)); }

  /// No trouble for an origin that is not listed.
  [[nodiscard]] OriginTrouble trouble(const std::string& origin) const;
  /// When the origin may next be tried. Time{} if nothing holds it.
  [[nodiscard]] Time opensAt(const std::string& origin) const;

  /// The state of a live request that is not being sent.
  [[nodiscard]] State restingState(const Record& record) const;

  /// `inFlightBytes` are sent but not yet accepted.
  [[nodiscard]] Row rowOf(const Record& record, JsonText vars, std::int64_t inFlightBytes, Time now) const;
};

}  // namespace outbox
