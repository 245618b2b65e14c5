#include "faults/sim/tables.h"

namespace outbox::sim {
namespace {

bool hasFailed(Standing state) { return state == State::Error || state == State::Cancelled; }
bool goesOn(Standing state) { return state && isLive(*state) && state != State::AwaitingAuth; }

}  // namespace

void requireEffectOfRetry(const std::string& id, Standing before, Standing after) {
  if (hasFailed(before)) require(goesOn(after), id, "a retry did not start it again");
  if (before == State::Completed) require(after == before, id, "a retry undid its success");
}

bool requireEffectOfEnqueue(const std::string& id, Standing before, bool sameBody, bool stored, Standing after) {
  if (before == State::Running && !sameBody) require(!stored, id, "another body replaced it while it was being sent");
  if (!stored) {
    require(after == before, id, "a refused enqueue changed it");
    return false;
  }
  if (before == State::Completed && sameBody) require(after == before, id, "the same body undid its success");
  return !before || !sameBody || hasFailed(before);
}

void requireEffectOfOutcome(const std::string& id, Standing before, Claim claim, int status, Standing after) {
  if (claim == Claim::Past || !before || !isLive(*before)) {
    require(after == before, id, "an outcome of a generation that had ended changed it");
  } else if (status == 200) {
    require(after == State::Completed, id, "a success did not complete it");
  } else if (claim == Claim::Awaited && status == 422) {
    require(after == State::Error, id, "a final status did not end it");
  }
}

}  // namespace outbox::sim
