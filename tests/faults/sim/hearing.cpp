#include "faults/sim/hearing.h"

namespace outbox::sim {

void Hearing::stateChanged(const Row& row) {
  states_[row.id] = row.state;
  if (!isLive(row.state)) unannounced_ = row.id;
}

void Hearing::requireComplete(const std::vector<Row>& rows) const {
  require(!unannounced_, unannounced_.value_or(""), "its result was not announced");
  for (const auto& [id, state] : states_) require(state == stateOf(id, rows), id, "its last event is not its state");
  for (const std::string& id : waits_) {
    require(isLive(stateOf(id, rows).value_or(State::Cancelled)), id, "a wait for it was never answered");
  }
}

}  // namespace outbox::sim
