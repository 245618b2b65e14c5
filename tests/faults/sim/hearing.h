#pragma once

#include <map>
#include <set>

#include "faults/sim/violation.h"

namespace outbox::sim {

/// What one process was told by events, and what it still waits for. Every method may throw Violation.
class Hearing {
 public:
  void stateChanged(const Row& row);
  void removed(const std::string& id) { states_[id].reset(); }
  void resultsAnnounced() { unannounced_.reset(); }
  void waitBegan(const std::string& id) { waits_.insert(id); }
  void waitEnded(const std::string& id) { waits_.erase(waits_.find(id)); }

  /// With the queue at rest, all has been told.
  void requireComplete(const std::vector<Row>& rows) const;

 private:
  std::map<std::string, std::optional<State>> states_;
  std::optional<std::string> unannounced_;
  std::multiset<std::string> waits_;
};

}  // namespace outbox::sim
