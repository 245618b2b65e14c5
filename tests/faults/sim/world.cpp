#include "faults/sim/world.h"

#include <algorithm>

#include "text/text.h"

namespace outbox::sim {
namespace {

using namespace std::chrono_literals;

const char* const kQueueFolder = "/queue";
constexpr Duration kFlushSpacing = 10ms;

}  // namespace

World::World(bool outlives, std::uint64_t seed, std::ostream* log)
    : random(seed), rig({outlives, outlives, outlives, outlives}, disk), log_(log) {
  rig.options.directory = kQueueFolder;
  rig.runJob = [this](const std::function<void()>& job) {
    const std::int64_t failures = disk.failures;
    job();
    jobFailedInLife_ = jobFailedInLife_ || disk.failures > failures;
  };
}

/// The engine drops what a callback throws.
void World::inCallback(const std::function<void()>& check) {
  try {
    noteTasks();
    check();
  } catch (const Violation& violation) {
    if (!violation_) violation_ = violation;
  }
}

void World::say(const std::string& what) {
  for (const char c : what) digest = digest * 31 + static_cast<unsigned char>(c);
  if (log_ != nullptr) *log_ << rig.now.time_since_epoch().count() % 1'000'000'000 << "  " << what << '\n';
}

bool World::launch() {
  say("launch");
  const std::int64_t failures = disk.failures;
  firstTaskOfLife_ = rig.wire.made.size();
  handedDown_.clear();
  jobFailedInLife_ = false;
  try {
    rig.open();
  } catch (const Error& error) {
    if (disk.failures == failures) throw Violation(std::string("the queue does not open: ") + error.what());
    return false;
  }
  up_ = true;
  atRest_ = false;
  listedAt_.reset();
  listUnread_ = false;
  // A queue that was closed cannot tell a clock that was set ahead from time that passed, and lets waits end.
  if (clockWasSet_) checker.forgetWaits();
  listen();
  rig.wire.listWanted = rig.wire.capabilities.outlivesProcess;
  check();
  return true;
}

void World::launchCalmly(Duration delay) {
  disk.heal();
  for (const Ended& ended : outcomes) {
    if (handedDown_.contains(ended.task.key) && ended.succeeded()) checker.mustNotRepeat(ended.task);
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
  // A source goes only once its request is safe.
  for (const auto& [order, mark] : std::exchange(moving_, {})) {
    if (!disk.find('/' + order->sourceName()) && isOnlyOrderOfItsBody(*order)) checker.enqueued(*order, mark);
  }
  up_ = false;
  disk.failAfter(0, true);  // A process that is killed closes nothing.
  rig.kill();
  disk.heal();
  if (powerCut) cutPower();
  checker.crashed(powerCut);
  if (!rig.wire.capabilities.outlivesProcess) outcomes.clear();
}

void World::cutPowerOnHearing(const Task& task) {
  if (random() % 2 == 0) waitFor(checker.orderOf(task).id);
  serve(task, Mood::Willing);
  diesOnHearing_ = true;
  deliver(outcomes.size() - 1, false);
  advance(kFlushSpacing);
  diesOnHearing_ = false;
  crash(true);
}

void World::cutPower() {
  disk.cutPower(random);
  rig.bootedAt = rig.now;
  // The app had not flushed its own files, and drops those that are torn.
  for (const Order& order : checker.orders) {
    const auto source = disk.find('/' + order.sourceName());
    if (source && source->bytes != order.payload()) disk.erase(order.sourceName());
  }
}

bool World::isOnlyOrderOfItsBody(const Order& order) const {
  return std::ranges::count(checker.orders, order.body, &Order::body) == 1;
}

void World::step() {
  say("step");
  atRest_ = false;
  work([&] { rig.step(); });
  check();
}

void World::settle() { advance(0ms); }

void World::advance(Duration span) {
  say("advance " + std::to_string(span.count()) + " ms");
  const bool wasWell = !disk.faulty();
  work([&] { rig.advance(span); });
  atRest_ = wasWell && !troubled_ && callsUnderWay_ == 0 && !flushIsDue();
  check();
}

void World::setClock(Duration by) {
  say("set the clock by " + std::to_string(by.count()) + " ms");
  const auto before = rowsAtRest();
  rig.setClock(by);
  checker.clockSet(by);
  clockWasSet_ = true;
  if (listedAt_) *listedAt_ += by;
  // A task that is still being written was made by the old clock, and the system starts its own by the new one.
  if (!rig.jobs.empty() || !up_ || (rig.wire.capabilities.outlivesProcess && by > 0ms)) checker.forgetWaits();
  if (!up_) return;
  step();
  settle();
  if (!before || !atRest_) return;
  for (const Row& was : *before) {
    const auto is = std::ranges::find(rows_, was.id, &Row::id);
    if (!checker.orderOf(was.vars).lifetime || was.state != State::Queued || was.waitingFor != WaitingFor::Backoff)
      continue;
    require(is != rows_.end() && is->nextAttemptAt == was.nextAttemptAt.value_or(Time()) + by, was.id,
            "setting the clock changed its wait");
  }
}

void World::work(const std::function<void()>& steps) {
  const std::int64_t failures = disk.failures;
  const std::int64_t stepsBefore = rig.stepsTaken;
  const Time start = rig.now;
  steps();
  if (rig.stepsTaken == stepsBefore) return;
  if (disk.failures > failures) say("  " + std::to_string(disk.failures - failures) + " calls on the disk failed");
  const bool wasTroubled = std::exchange(troubled_, disk.failures > failures);
  if (listUnread_) listedAt_ = wasTroubled ? rig.now : start;
  listUnread_ = listUnread_ && troubled_;
}

/// While other requests are on their way, a result stays hidden until the flush that it shares with theirs.
bool World::flushIsDue() const {
  return !rig.wire.capabilities.outlivesProcess && rig.wakeAt && rig.wakeAt <= rig.now + kFlushSpacing;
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
  const std::int64_t failures = disk.failures;
  rows_ = rows();
  for (const Row& row : rows_) say("    " + row.id + " #" + row.vars.str() + ' ' + std::string(name(row.state)));
  atRest_ = atRest_ && disk.failures == failures;
  if (atRest_) checkRest();
}

void World::checkRest() {
  hearing_.requireComplete(rows_);
  const bool outlives = rig.wire.capabilities.outlivesProcess;
  if (!rowsAtRest()) return;
  for (const Task& task : rig.wire.open) checker.requireWanted(task, rows_);
  // For this long after a list, the queue may be waiting for the outcome of a task that it left out.
  if (outlives && listedAt_ > rig.now - 10s) return;
  for (const Row& row : rows_) {
    checker.requireExpired(row, rig.now);
    require(!isForgotten(row), row.id, "nothing will send it");
  }
}

bool World::isForgotten(const Row& row) const {
  const auto isOfRow = [&](const Task& task) { return checker.orderOf(task).id == row.id; };
  if (std::ranges::any_of(rig.wire.open, isOfRow) || std::ranges::any_of(outcomes, isOfRow, &Ended::task)) return false;
  if (row.state != State::Queued) return row.state == State::Running;
  if (row.waitingFor == WaitingFor::Lane) return false;
  const bool wakesForIt = rig.wakeAt && rig.wakeAt <= row.nextAttemptAt;
  if (rig.wire.capabilities.outlivesProcess) {
    // The app may never run again, so the system must hold a task for all that can still go and whose file was written.
    return row.nextAttemptAt < checker.orderOf(row.vars).expiresAt && !(jobFailedInLife_ && wakesForIt);
  }
  if (row.waitingFor == WaitingFor::Slot) return rig.wire.open.empty() && outcomes.empty();
  return row.waitingFor == WaitingFor::Backoff && !wakesForIt;
}

/// Unset unless the queue has nothing left to do, so that what it does next follows from the next event alone.
std::optional<std::vector<Row>> World::rowsAtRest() const {
  const bool matched = !rig.wire.capabilities.outlivesProcess || (listedAt_ && !rig.wire.listWanted);
  return atRest_ && matched && rig.jobs.empty() ? std::optional(rows_) : std::nullopt;
}

/// One time in three the queue is left alone, so that events also meet in one turn.
std::optional<std::vector<Row>> World::rowsOnceSettled() {
  if (random() % 3 == 0) return std::nullopt;
  settle();
  if (flushIsDue()) advance(kFlushSpacing);
  return atRest_ ? std::optional(rows_) : std::nullopt;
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
