#include "faults/sim/world.h"

#include <algorithm>

#include "text/text.h"

namespace outbox::sim {
namespace {

using namespace std::chrono_literals;

const char* const kQueueFolder = "/queue";

bool succeeded(const Outcome& outcome) { return outcome.response && outcome.response->status / 100 == 2; }

}  // namespace

World::World(bool outlives, std::uint64_t seed, std::ostream* log)
    : random(seed), rig({outlives, outlives, outlives, outlives}, disk), log_(log) {
  rig.options.directory = kQueueFolder;
}

void World::say(const std::string& what) {
  if (log_ != nullptr) *log_ << rig.now.time_since_epoch().count() % 1'000'000'000 << "  " << what << '\n';
}

/// The engine drops what a callback throws.
template <class Check>
void World::inCallback(const Check& check) {
  try {
    noteTasks();
    check();
  } catch (const Violation& violation) {
    if (!violation_) violation_ = violation;
  }
}

template <class T, class OnValue>
void World::expect(Reply<T> reply, OnValue onValue, std::function<void(const Error&)> onError) {
  ++callsUnderWay_;
  atRest_ = false;
  reply.then(
      [this, onValue](const T& value) {
        --callsUnderWay_;
        inCallback([&] { onValue(value); });
      },
      [this, onError = std::move(onError), failures = disk.failures](const Error& error) {
        --callsUnderWay_;
        inCallback([&] {
          say(std::string("  refused: ") + error.what());
          if (error.code() == ErrorCode::Storage && disk.failures == failures) throw Violation(error.what());
          if (onError) onError(error);
        });
      });
}

void World::enqueue(Order given) {
  given.number = static_cast<int>(checker.orders.size());
  if (given.body < 0) given.body = given.number;
  const Order& order = checker.orders.emplace_back(std::move(given));
  say("enqueue " + order.id + " as order " + std::to_string(order.number) + ", body " + std::to_string(order.body) +
      " of kind " + std::to_string(static_cast<int>(order.kind)));
  const bool isNew = order.body == order.number;
  if (isNew && order.hasSource()) disk.put(order.sourceName(), order.payload());
  const int mark = checker.enqueuing(order);
  expect(
      queue().enqueue(order.request(token_)),
      [this, &order, mark](const std::string&) {
        say("  stored order " + std::to_string(order.number));
        checker.enqueued(order, mark);
        if (order.kind != Order::Kind::MovedFile) disk.erase(order.sourceName());
      },
      [this, &order, isNew](const Error& error) {
        // A disk that goes on failing may keep a commit that it reported as failed.
        if (!disk.faulty()) checker.notEnqueued(order);
        const bool retried = std::ranges::count(checker.orders, order.body, &Order::body) > 1;
        if (!isNew || retried || !order.hasSource() || error.code() == ErrorCode::Closed) return;
        if (!disk.find('/' + order.sourceName())) throw Violation(order.id + ": a refused enqueue took its source");
      });
}

void World::cancel(const std::string& id) {
  say("cancel " + id);
  checker.cancelling(id);
  expect(
      queue().cancel(id), [this](Done) { checker.removalEnded(); }, [this](const Error&) { checker.removalEnded(); });
}

void World::retry(const std::string& id) {
  say("retry " + id);
  checker.retrying(id);
  expect(queue().retry(id), [](Done) {});
}

void World::clear() {
  say("clear");
  checker.clearing();
  expect(
      queue().clear(),
      [this, next = static_cast<int>(checker.orders.size())](Done) {
        checker.removalEnded();
        checker.cleared(next);
        requireNoSecret(next);
      },
      [this](const Error&) { checker.removalEnded(); });
}

void World::setPaused(bool paused) {
  say(paused ? "pause" : "resume");
  if (paused) {
    expect(queue().pause(), [this, mark = checker.pausing()](const Pauses&) { checker.paused(mark); });
  } else {
    checker.resuming();
    expect(queue().resume(), [](const Pauses&) {});
  }
}

void World::renewToken() {
  token_ = std::max(token_ + 1, server.oldestToken);
  say("new token " + std::to_string(token_));
  checker.renewingToken();
  expect(queue().updateHeaders({{"Authorization", std::to_string(token_)}}),
         [this, token = token_](std::int64_t) { checker.tokenRenewed(token); });
}

void World::waitFor(const std::string& id) {
  say("wait for " + id);
  atRest_ = false;
  queue().wait(id).then([this](const Result& result) { inCallback([&] { checker.told(result); }); }, nullptr);
}

void World::readResults(bool acknowledge) {
  say(acknowledge ? "read and acknowledge" : "read");
  expect(queue().results(), [this, acknowledge, mark = checker.reading()](const std::vector<Result>& results) {
    checker.journalHolds(results, mark);
    for (const Result& result : results) {
      say("  result of " + result.id + ": " + std::string(name(result.kind)) + ' ' + result.eventId);
      if (!acknowledge || random() % 4 == 0) continue;
      checker.acknowledging(result);
      expect(queue().acknowledge({result.eventId}), [this, result](Done) { checker.acknowledged(result); });
    }
  });
}

bool World::launch() {
  say("launch");
  const std::int64_t failures = disk.failures;
  firstTaskOfLife_ = rig.wire.made.size();
  handedDown_.clear();
  try {
    rig.open();
  } catch (const Error& error) {
    if (disk.failures == failures) throw Violation(std::string("the queue does not open: ") + error.what());
    return false;
  }
  up_ = true;
  rig.wire.listWanted = rig.wire.capabilities.outlivesProcess;
  check();
  return true;
}

void World::launchCalmly(Duration delay) {
  disk.heal();
  for (const Ended& ended : outcomes) {
    if (handedDown_.contains(ended.task.key) && succeeded(ended.outcome)) checker.mustNotRepeat(ended.task);
  }
  launch();
  answerList();
  advance(delay);
  while (!outcomes.empty()) deliver(0, false);
  settle();
}

void World::close() {
  say("close");
  rig.holdJobs = false;
  up_ = false;
  rig.close();
  noteTasks();
  checker.crashed(disk.failures > 0);  // On a failing disk, outcomes that waited in memory are lost.
  if (!rig.wire.capabilities.outlivesProcess) outcomes.clear();
}

void World::crash(bool powerCut) {
  say(powerCut ? "power cut" : "kill");
  for (std::size_t i = firstTaskOfLife_; up_ && atRest_ && i < rig.wire.made.size(); ++i) {
    if (awaited(rig.wire.made[i])) handedDown_.insert(rig.wire.made[i].key);
  }
  up_ = false;
  disk.failAfter(0, true);  // A process that is killed closes nothing.
  rig.kill();
  disk.heal();
  if (powerCut) disk.cutPower(random);
  checker.crashed(powerCut);
  if (!rig.wire.capabilities.outlivesProcess) outcomes.clear();
}

void World::step() {
  say("step");
  atRest_ = false;
  rig.step();
  check();
}

void World::settle() { advance(0ms); }

void World::advance(Duration span) {
  say("advance " + std::to_string(span.count()) + " ms");
  const std::int64_t failures = disk.failures;
  const bool wasWell = !disk.faulty();
  rig.advance(span);
  atRest_ = wasWell && disk.failures == failures && callsUnderWay_ == 0;
  check();
}

std::vector<Task> World::dueTasks() const {
  std::vector<Task> due = rig.wire.open;
  std::erase_if(due, [&](const Task& task) { return task.startAt > rig.now; });
  return due;
}

void World::serve(const Task& task, Mood mood) {
  const Order& order = checker.orders.at(static_cast<std::size_t>(Sent(task).body));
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
  const bool expected = atRest_ && awaited(ended.task);
  say("deliver " + ended.task.key);
  outcomes[index].known = true;
  if (!keepCopy) outcomes.erase(outcomes.begin() + static_cast<std::ptrdiff_t>(index));
  rig.wire.events->finished(ended.task.key, ended.outcome);
  atRest_ = false;
  if (!expected || random() % 3 == 0) return;
  const std::size_t madeBefore = rig.wire.made.size();
  settle();
  if (!atRest_ || !ended.outcome.response) return;
  const int status = ended.outcome.response->status;
  if (succeeded(ended.outcome)) checker.mustNotRepeat(ended.task);
  if (status == 401) checker.heard401(ended.task, rows());
  if (status != 429 && status != 503) return;
  checker.mustWait(ended.task, rig.now + (status == 429 ? 30s : 800ms));
  for (std::size_t i = madeBefore; i < rig.wire.made.size(); ++i) checker.requireWaitKept(rig.wire.made[i]);
}

void World::answerList() {
  if (!std::exchange(rig.wire.listWanted, false)) return;
  say("list");
  for (Ended& ended : outcomes) ended.known = true;
  std::vector<HeldTask> held;
  held.reserve(rig.wire.open.size());
  for (const Task& task : rig.wire.open) held.push_back({task.key, task.key, 0, task.wifiOnly});
  rig.wire.events->listed(std::move(held));
  atRest_ = false;
}

void World::noteTasks() {
  while (tasksNoted_ < rig.wire.made.size()) {
    const Task& task = rig.wire.made[tasksNoted_++];
    say("  task " + task.key + ' ' + task.method + ' ' + task.url + ' ' + Sent(task).key);
    checker.taskMade(task);
  }
  for (const std::string& key : std::exchange(rig.wire.discarded, {})) {
    std::erase_if(rig.wire.open, [&](const Task& task) { return task.key == key; });
  }
}

/// Empty if the disk fails just now.
std::vector<Row> World::rows() {
  const std::int64_t failures = disk.failures;
  try {
    std::vector<Row> found = queue().rows();
    checker.rowsAre(found);
    return found;
  } catch (const Error& error) {
    if (disk.failures == failures) throw Violation(error.what());
    return {};
  }
}

void World::check() {
  if (violation_) throw Violation(*violation_);
  noteTasks();
  checker.tasksLag = !rig.jobs.empty();
  for (const Row& row : rows()) {
    if (log_ != nullptr) say("    " + row.id + " #" + row.vars.str() + ' ' + std::string(name(row.state)));
  }
}

void World::requireNoSecret(int beforeOrder) const {
  constexpr std::string_view kMark = "secret-";
  for (const auto& [path, bytes] : disk.filesBelow(kQueueFolder)) {
    for (std::size_t at = bytes.find(kMark); at != std::string_view::npos; at = bytes.find(kMark, at + 1)) {
      const std::string_view rest = bytes.substr(at + kMark.size(), 8);
      const auto number = parseDigits(rest.substr(0, rest.find('.')));
      if (number < beforeOrder && number) throw Violation(path + " still holds a removed request's header");
    }
  }
}

void World::calmRound() {
  answerList();
  for (const Task& task : dueTasks()) serve(task, Mood::Willing);
  while (!outcomes.empty()) deliver(0, false);
  readResults(true);
  advance(10ms);
  const std::vector<Row> left = rows();
  for (const Row& row : left) {
    if (row.state == State::Error && checker.toldErrorOf(row)) cancel(row.id);
  }
  if (std::ranges::count(left, State::AwaitingAuth, &Row::state) > 0) renewToken();
  if (std::ranges::count(left, State::Paused, &Row::state) > 0) setPaused(false);
  settle();
  if (!dueTasks().empty() || rig.wire.listWanted ||
      !std::ranges::all_of(rows(), [](const Row& row) { return row.state < State::Completed; }))
    return;
  Time next = rig.wakeAt.value_or(Time::max());
  for (const Task& task : rig.wire.open) next = std::min(next, task.startAt.value_or(next));
  // Nothing may wait for its deadline: on a calm network that would be a request that was forgotten.
  if (next - rig.now < 24h) advance(next - rig.now);
}

void World::calmDown() {
  say("calm");
  disk.heal();
  rig.holdJobs = false;
  if (!up_) launch();
  queue().setNetwork({});
  for (int round = 0; round == 0 || !rows().empty() || !rig.results().empty(); ++round) {
    if (round == 200) throw Violation("the queue does not finish");
    calmRound();
  }
  // A file that the disk would not let go is swept at the next start.
  if (disk.failures > 0) {
    close();
    launchCalmly(0ms);
  }
  advance(20s);
  requireNoSecret(INT32_MAX);
  for (const char* folder : {"/outbox-bodies", "/outbox-tasks"}) {
    for (const auto& file : disk.filesBelow(kQueueFolder + std::string(folder)))
      throw Violation(file.first + " is left");
  }
  if (rig.wakeAt) throw Violation("an empty queue asks to be woken");
}

}  // namespace outbox::sim
