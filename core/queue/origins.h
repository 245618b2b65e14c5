#pragma once

#include <set>
#include <string>

#include "queue/context.h"

namespace outbox {

/// Keeps track of origins that are down or have asked for a pause. The trouble is stored once per origin,
/// never per request.
class Origins {
 public:
  explicit Origins(Context& context) : context_(context) {}

  void unreachable(const std::string& origin, const RetryPolicy& policy);
  void reached(const std::string& origin);
  /// From Retry-After.
  void holdUntil(const std::string& origin, Time time);

  /// If the origin is down, its next probe comes within this time.
  void probeWithin(const std::string& origin, Duration wait);
  void probeAllNow();
  /// The user asked: its requests go now, whatever it said.
  void release(const std::string& origin);
  /// Forgets origins that no request waits for, unless they asked for a pause that still lasts.
  void keepOnly(const std::set<std::string>& awaited);
  void forgetAll();

 private:
  void set(const std::string& origin, const OriginTrouble& trouble);
  [[nodiscard]] std::vector<std::string> troubled() const;

  Context& context_;
};

}  // namespace outbox
