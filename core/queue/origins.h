#pragma once

#include <string>

#include "queue/ready_index.h"

namespace outbox {

/// Keeps track of origins that are down or have asked for a pause. The trouble is stored once per origin,
/// never per request.
class Origins {
 public:
  Origins(Context& context, ReadyIndex& ready) : context_(context), ready_(ready) {}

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
  void forgetUnawaited();
  void forgetAll();

 private:
  void set(const std::string& origin, const OriginTrouble& trouble);

  Context& context_;
  ReadyIndex& ready_;
  TroubledOrigins& troubled_ = *context_.conditions().origins;
};

}  // namespace outbox
