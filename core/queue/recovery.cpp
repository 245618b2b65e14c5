#include "queue/recovery.h"

#include <algorithm>

namespace outbox {
namespace {
/// The system's list leaves out a task that has ended, whose outcome may come a little later.
constexpr Duration kOutcomeWait = std::chrono::seconds(10);

TaskKey taskKeyOf(const std::string& key) { return TaskKey::parse(key).value_or(TaskKey()); }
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

CommittedKey Recovery::describe(const Flight& flight) {
  CommittedKey entry{.key = flight.key.str(), .wanted = false};
  const auto record = context_.store.requests.load(flight.key.seq);
  if (!record || record->generation != flight.key.generation) return entry;
  // Parts that were under way when another parked the request may finish, but a launch does not take them up.
  const bool parked = record->state == State::AwaitingAuth;
  entry.wanted = record->state == State::Queued || record->state == State::Running || (parked && matched());
  entry.waitedBefore = flight.missed && !matched();
  entry.listable = handoff_.listable(flight);
  entry.outdated = flight.bytesSent == 0 && (parked || flight.credentials != record->credentials ||
                                             (flight.madeInBackground && context_.foreground));
  entry.wifiOnly = context_.conditions().needsWifi(record->group.wifi);
  return entry;
}

void Recovery::match(const std::vector<HeldTask>& held) {
  handoff_.listCame();
  std::vector<CommittedKey> committed;
  for (const Flight& flight : flights_.all()) committed.push_back(describe(flight));
  const RelaunchPlan plan = planRelaunch(held, committed);

  Progress& state = edit();
  const bool atLaunch = !std::exchange(state.matched, true);
  state.listedAt = context_.turn.now;
  for (const HeldTask& task : plan.discard) handoff_.discard(task);
  for (const HeldTask& task : plan.adopt) handoff_.adopt(task);
  for (const std::string& key : plan.abandon) abandon(taskKeyOf(key));
  for (const std::string& key : plan.remake) {
    handoff_.cancel(taskKeyOf(key));
    ledger_.wantTasks(taskKeyOf(key).seq);
  }
  const auto earlier = std::exchange(state.awaited, {plan.await.begin(), plan.await.end()});
  for (const std::string& key : plan.await) {
    if (earlier.contains(key)) continue;
    flights_.markMissed(taskKeyOf(key));
    state.awaitUntil = context_.turn.now + kOutcomeWait;
  }
  if (!atLaunch) return;
  handoff_.sweep();
  dispatcher_.reviewAll();
}

void Recovery::setForeground(bool foreground) {
  context_.foreground = foreground;
  if (foreground) handoff_.wantList();
}

bool Recovery::mayExpire(const Record& record) {
  if (!context_.capabilities.outlivesProcess || !flights_.any(record.seq)) return true;
  if (state_.listedAt < record.expiresAt) {
    handoff_.wantList();
    return false;
  }
  const auto isAwaited = [&](const Flight& flight) { return state_.awaited.contains(flight.key.str()); };
  return std::ranges::none_of(flights_.of(record.seq), isAwaited);
}

void Recovery::advance() {
  if (!state_.awaitUntil) return;
  const auto flightOf = [&](const std::string& key) { return flights_.find(taskKeyOf(key)); };
  const Duration left = *state_.awaitUntil - context_.turn.now;
  // More than the whole wait is left if the clock was set back.
  const bool over = left <= Duration::zero() || left > kOutcomeWait;
  if (!over && std::ranges::any_of(state_.awaited, flightOf)) return;
  Progress& state = edit();
  for (const std::string& key : std::exchange(state.awaited, {})) {
    // One that has made progress is alive, though the list left it out.
    if (const Flight* flight = flightOf(key); flight != nullptr && !flight->connected) abandon(taskKeyOf(key));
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
    for (const std::string& name : context_.store.requests.orphansAmong(*names)) ledger_.removeFolderAfterCommit(name);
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
