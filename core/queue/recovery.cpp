#include "queue/recovery.h"

#include <algorithm>

#include "rules/relaunch.h"

namespace outbox {
namespace {
/// The system's list leaves out a task that has ended, whose outcome may come a little later.
constexpr Duration kOutcomeWait = std::chrono::seconds(10);
}  // namespace

Recovery::Progress& Recovery::edit() {
  context_.turn.onRollback.emplace_back([this, before = state_] { state_ = before; });
  return state_;
}

void Recovery::begin() {
  context_.turn.afterCommit.emplace_back([this] { sweepBodies(); });
  if (context_.capabilities.outlivesProcess) return;
  for (const std::int64_t seq : flights_.seqs()) ledger_.halt(seq);
  handoff_.sweep();
  edit().matched = true;
}

void Recovery::match(const std::vector<HeldTask>& held) {
  if (matched()) return;
  std::vector<CommittedKey> committed;
  for (const Flight& flight : flights_.all()) {
    const auto record = context_.store.requests.load(flight.key.seq);
    const bool wanted = record && record->generation == flight.key.generation &&
                        (record->state == State::Queued || record->state == State::Running);
    committed.push_back({flight.key.str(), wanted, flight.missed});
  }
  const RelaunchPlan plan = planRelaunch(held, committed);
  const auto parsed = [](const std::string& key) { return TaskKey::parse(key).value_or(TaskKey()); };

  Progress& state = edit();
  state.matched = true;
  for (const HeldTask& task : plan.discard) handoff_.discard(task);
  for (const HeldTask& task : plan.adopt) handoff_.adopt(task);
  for (const std::string& key : plan.abandon) abandon(parsed(key));
  for (const std::string& key : plan.await) {
    flights_.markMissed(state.awaited.emplace_back(parsed(key)));
    state.awaitUntil = context_.turn.now + kOutcomeWait;
  }
  handoff_.sweep();
  dispatcher_.reviewAll();
}

void Recovery::advance() {
  if (!state_.awaitUntil) return;
  const auto stillMissing = [&](const TaskKey& key) {
    const Flight* flight = flights_.find(key);
    return flight != nullptr && !flight->connected;
  };
  const Duration left = *state_.awaitUntil - context_.turn.now;
  // More than the whole wait is left if the clock was set back.
  const bool over = left <= Duration::zero() || left > kOutcomeWait;
  if (!over && std::ranges::any_of(state_.awaited, stillMissing)) return;
  Progress& state = edit();
  for (const TaskKey& key : std::exchange(state.awaited, {})) {
    if (stillMissing(key)) abandon(key);
  }
  state.awaitUntil.reset();
}

void Recovery::abandon(const TaskKey& key) {
  handoff_.cancel(key);
  if (!flights_.any(key.seq)) ledger_.halt(key.seq);
  ledger_.wantTasks(key.seq);
}

/// Off the engine's thread, so that a start does not cost more with many files.
void Recovery::sweepBodies() {
  const auto names = std::make_shared<std::vector<std::string>>();
  const auto removeOrphans = [this, names] {
    for (const std::string& name : *names) {
      if (!context_.store.requests.ownsFolder(name)) ledger_.removeFolderAfterCommit(name);
    }
  };
  // A flush comes first, as the row that named a folder may have been erased by a commit that lacks one.
  const auto check = [this, names, removeOrphans](const std::optional<Error>& /*nextStartTriesAgain*/) {
    if (names->empty()) return;
    context_.inbox.command({.run =
                                [removeOrphans] {
                                  removeOrphans();
                                  return true;
                                },
                            .reject = [](const Error& /*nextStartTriesAgain*/) {}});
  };
  context_.inbox.offload([this, names] { *names = context_.files.listEarlier(); }, check);
}

}  // namespace outbox
