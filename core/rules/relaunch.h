#pragma once

#include <string>
#include <vector>

#include "outbox/transport.h"

namespace outbox {

/// A key that was committed before its task was made, and whose outcome has not come.
struct CommittedKey {
  std::string key;
  bool wanted = true;         ///< Its request is live, and neither paused nor parked.
  bool waitedBefore = false;  ///< An earlier launch already missed it.
  bool listable = true;       ///< Its task was made before the list was asked for.
  bool outdated = false;      ///< A task made now would be better, unless this one has begun.
  bool wifiOnly = false;      ///< The policy that its task must have.
};

struct RelaunchPlan {
  std::vector<HeldTask> adopt;
  std::vector<HeldTask> discard;
  std::vector<std::string> await;    ///< Not listed, but the outcome may still be on its way.
  std::vector<std::string> abandon;  ///< No outcome is expected any more.
  std::vector<std::string> remake;   ///< Its task is discarded for a new one, which is no new attempt.
};

/// Matches the tasks that the system holds with the keys that the store holds.
RelaunchPlan planRelaunch(const std::vector<HeldTask>& held, const std::vector<CommittedKey>& committed);

}  // namespace outbox
