#include "rules/relaunch.h"

#include <algorithm>
#include <functional>
#include <set>

namespace outbox {

RelaunchPlan planRelaunch(const std::vector<HeldTask>& held, const std::vector<CommittedKey>& committed) {
  std::set<std::string> unmatched;
  for (const CommittedKey& entry : committed) {
    if (entry.wanted) unmatched.insert(entry.key);
  }

  RelaunchPlan plan;
  // Of two tasks with one key, the one that got further is kept.
  std::vector<HeldTask> furthestFirst = held;
  std::ranges::sort(furthestFirst, std::greater<>(), &HeldTask::bytesSent);
  for (HeldTask& task : furthestFirst) {
    (unmatched.erase(task.key) == 1 ? plan.adopt : plan.discard).push_back(std::move(task));
  }
  for (const CommittedKey& entry : committed) {
    const bool missing = unmatched.contains(entry.key);
    if (!entry.wanted || (missing && entry.waitedBefore)) {
      plan.abandon.push_back(entry.key);
    } else if (missing) {
      plan.await.push_back(entry.key);
    }
  }
  return plan;
}

}  // namespace outbox
