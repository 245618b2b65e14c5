#pragma once

#include <functional>
#include <vector>

#include "outbox/types.h"

namespace outbox {

using Action = std::function<void()>;

/// One transaction of the engine. It decides and writes; nothing is removed or told, and nothing new is sent, until it
/// commits.
struct Turn {
  Time now;
  bool durable = false;
  bool sparing = false;     ///< The store has failed twice, so it writes only what the calls cannot do without.
  bool again = false;       ///< Work is left for a turn that starts at once.
  bool wantsFlush = false;  ///< That turn must be durable.
  std::vector<Action> afterCommit;
  /// Put memory back as it was, last first, if the transaction fails.
  std::vector<Action> onRollback;
};

/// The most requests that one turn starts, expires or wakes, so that calls are answered in between.
constexpr int kTurnBatch = 256;

}  // namespace outbox
