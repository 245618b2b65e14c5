// The World's network.
#include <algorithm>

#include <span>

#include "faults/sim/world.h"

namespace outbox::sim {

using namespace std::chrono_literals;

std::vector<Task> World::dueTasks() const {
  std::vector<Task> due = rig.wire.open;
  std::erase_if(due, [&](const Task& task) { return task.startAt > rig.now; });
  return due;
}

void World::serve(const Task& task, Mood mood) {
  const Order& order = checker.orderOf(task);
  Outcome outcome{.message = "the network failed"};
  try {
    std::string bytes;
    if (task.bodyFile.empty()) {
      bytes = test::bodyOf(task);
    } else if (const auto file = disk.find(task.bodyFile)) {
      bytes = file->bytes;
    } else {
      throw Error(ErrorCode::FileMissing, "the task's file is gone");
    }
    if (mood == Mood::Redirecting && Sent(task).hops == 2) mood = Mood::Willing;
    if (mood == Mood::Redirecting) outcome.response = Server::redirect(order, task, random() % 2 == 0);
    if (mood == Mood::Willing || mood == Mood::LosesAnswer) outcome.response = server.accept(order, task, bytes);
    if (mood == Mood::LosesAnswer) outcome.response.reset();
    if (mood == Mood::Busy) outcome.response = {503, {}, ""};
    if (mood == Mood::Throttling) outcome.response = {429, {{"retry-after", "30"}}, ""};
    if (mood == Mood::Refusing) outcome.response = {422, {}, ""};
    if (mood == Mood::Refusing) checker.serverRefused(task);
    if (mood == Mood::Unreachable) outcome.failure = Failure::Unreachable;
  } catch (const Error& error) {
    outcome = {.failure = error.code() == ErrorCode::FileMissing ? Failure::FileGone : Failure::Local,
               .message = error.what()};
  }
  say("serve " + task.key + ": " + (outcome.response ? std::to_string(outcome.response->status) : outcome.message));
  std::erase_if(rig.wire.open, [&](const Task& other) { return other.key == task.key; });
  outcomes.push_back({task, std::move(outcome)});
}

void World::stopAllTasks() {
  say("the system stops every task");
  for (Task& task : std::exchange(rig.wire.open, {}))
    outcomes.push_back({std::move(task), {.failure = Failure::Stopped}});
}

/// Whether this process made the task, and has neither cancelled it nor heard of its end.
bool World::awaited(const Task& task) const {
  const auto& made = rig.wire.made;
  const auto isHeld = [&](const Ended& ended) { return ended.task.key == task.key && !ended.known; };
  return std::ranges::find(made.begin() + static_cast<std::ptrdiff_t>(firstTaskOfLife_), made.end(), task.key,
                           &Task::key) != made.end() &&
         std::ranges::count(rig.wire.cancelled, task.key) == 0 &&
         (std::ranges::count(rig.wire.open, task.key, &Task::key) > 0 || std::ranges::any_of(outcomes, isHeld));
}

void World::deliver(std::size_t index, bool keepCopy) {
  const Ended ended = outcomes.at(index);
  const auto before = rowsAtRest();
  const bool expected = awaited(ended.task);
  const auto claim = checker.claimOf(ended.task, expected);
  say("deliver " + ended.task.key);
  outcomes[index].known = true;
  if (!keepCopy) outcomes.erase(outcomes.begin() + static_cast<std::ptrdiff_t>(index));
  rig.wire.events->finished(ended.task.key, ended.outcome);
  atRest_ = false;
  const Time heardAt = rig.now;
  const std::size_t madeBefore = rig.wire.made.size();
  const auto after = before ? rowsOnceSettled() : std::nullopt;
  if (!before || !after) return;

  const Order& order = checker.orderOf(ended.task);
  const Standing was = stateOf(order.id, *before);
  const Standing is = stateOf(order.id, *after);
  const int status = ended.outcome.response ? ended.outcome.response->status : 0;
  if (claim && order.inOnePiece()) requireEffectOfOutcome(order.id, was, *claim, status, is);
  if (!expected) return;
  if (ended.succeeded()) checker.mustNotRepeat(ended.task);
  if (status == 307 && was == State::Running && is == State::Running) {
    const std::string location = ended.outcome.response.value_or(Response()).headers["location"];
    const auto made = std::span(rig.wire.made).subspan(madeBefore);
    require(std::ranges::count(made, location, &Task::url) == 1 || !rig.jobs.empty(), order.id,
            "a redirect was not followed");
  }
  if (status == 401) checker.heard401(ended.task, was, is);
  if (status != 429 && status != 503) return;
  checker.mustWait(ended.task, heardAt, status == 429 ? 30s : 0s);
  for (std::size_t i = madeBefore; i < rig.wire.made.size(); ++i) checker.requireWaitKept(rig.wire.made[i]);
}

void World::answerList() {
  if (!std::exchange(rig.wire.listWanted, false)) return;
  say("list");
  listedAt_ = rig.now;
  listUnread_ = true;
  for (Ended& ended : outcomes) ended.known = true;
  std::vector<HeldTask> held;
  held.reserve(rig.wire.open.size());
  for (const Task& task : rig.wire.open) held.push_back({task.key, task.key, 0, task.wifiOnly});
  rig.wire.events->listed(std::move(held));
  atRest_ = false;
}

}  // namespace outbox::sim
