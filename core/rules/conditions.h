#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "outbox/options.h"
#include "rules/record.h"

namespace outbox {

/// Why an origin's requests are held, in steady time. It is stored once per origin, never per request.
struct OriginTrouble {
  Time notBefore{};  ///< From Retry-After.
  int failures = 0;  ///< Probes that did not connect. Above 0 the origin is down.
  Time probeAt{};
  bool operator==(const OriginTrouble&) const = default;
};

/// Any thread may read it. There can be thousands of origins, so all copies share one table.
class TroubledOrigins {
 public:
  [[nodiscard]] OriginTrouble of(const std::string& origin) const {
    const std::scoped_lock lock(table_->mutex);
    const auto found = table_->origins.find(origin);
    return found == table_->origins.end() ? OriginTrouble() : found->second;
  }
  [[nodiscard]] std::map<std::string, OriginTrouble> all() const {
    const std::scoped_lock lock(table_->mutex);
    return table_->origins;
  }
  void set(const std::string& origin, const OriginTrouble& trouble) {
    const std::scoped_lock lock(table_->mutex);
    table_->origins.erase(origin);
    if (trouble != OriginTrouble()) table_->origins.emplace(origin, trouble);
  }

 private:
  struct Table {
    std::mutex mutex;
    std::map<std::string, OriginTrouble> origins;
  };
  std::shared_ptr<Table> table_ = std::make_shared<Table>();
};

/// Everything outside a request that decides whether it may go.
struct Conditions {
  Network network;
  bool foreground = true;
  /// The transport holds a task until its time has come and its network is there, so the queue need not.
  bool systemWaits = false;
  bool wifiOnly = false;
  bool allPaused = false;
  std::set<std::string> pausedKeys;
  TroubledOrigins origins;

  [[nodiscard]] bool paused(const std::string& key) const { return allPaused || pausedKeys.contains(key); }
  [[nodiscard]] bool needsWifi(WifiRule rule) const {
    return rule == WifiRule::QueueSetting ? wifiOnly : rule == WifiRule::WifiOnly;
  }
};

}  // namespace outbox
