#pragma once

#include <ostream>

#include "faults/sim/checker.h"
#include "faults/sim/hearing.h"
#include "faults/sim/memory_disk.h"
#include "support/rig.h"

namespace outbox::sim {

/// The real engine and store between an app, a network and a disk that are all played, under a Checker's eye. Calls
/// return at once; the queue works in step() and settle(). Every method may throw Violation.
class World {
 public:
  enum class Mood { Willing, Busy, Throttling, Refusing, Unreachable, LosesAnswer, Redirecting };

  /// With `outlives`, the transport is like iOS's: its tasks go on while the app is dead. `log` may be null.
  World(bool outlives, std::uint64_t seed, std::ostream* log);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  /// The engine's last refusals still reach the members.
  ~World() { rig.kill(); }

  // The app. These need a queue that is up.
  void enqueue(Order given);
  void cancel(const std::string& id);
  void retry(const std::string& id);
  void clear();
  void setPaused(bool paused);
  void renewToken();
  /// Does nothing unless the queue is at rest and has this id.
  void renewUrls(const std::string& id);
  void waitFor(const std::string& id);
  void readResults(bool acknowledge);
  /// False where that is not certain.
  bool holdsItsLane(const std::string& id);
  Queue& queue() { return rig.queue(); }

  // Refusals. These do nothing unless the queue is at rest.
  static constexpr int kInvalidCalls = 7;
  /// Makes a call about this id that must be refused, and change nothing.
  void callWrongly(const std::string& id, int which);
  /// Leaves the queue `room`, and enqueues until it refuses. From then on, removing work must succeed.
  void fillWithWork(std::int64_t room);
  /// On that disk: the queue must become empty, by one of these.
  enum class Removal { Clear, Cancel, Drain };
  void removeAllWork(Removal how);

  // The process.
  [[nodiscard]] bool up() const { return up_; }
  /// False if the disk kept the queue from opening.
  bool launch();
  /// Launches, and lets the outcomes that the system held arrive `delay` after its list, with nothing in between.
  void launchCalmly(Duration delay);
  void close();
  void crash(bool powerCut);
  /// Lets the task succeed, and cuts the power at the instant that the app hears of its request's end.
  void cutPowerOnHearing(const Task& task);
  void step();
  void settle();
  void advance(Duration span);
  void setClock(Duration by);

  // The network.
  [[nodiscard]] std::vector<Task> dueTasks() const;
  /// Ends the task. Its outcome waits in `outcomes`.
  void serve(const Task& task, Mood mood);
  /// The system cancels every task, as a force quit does.
  void stopAllTasks();
  void deliver(std::size_t index, bool keepCopy);
  void answerList();

  /// Ends all faults. Everything must then finish, and leave no file and no secret.
  void calmDown();

  struct Ended {
    Task task;
    Outcome outcome;
    bool known = false;  ///< The queue has heard it, or has missed its task in a list and waited for it.

    [[nodiscard]] bool succeeded() const { return outcome.response && outcome.response->status / 100 == 2; }
  };
  std::deque<Ended> outcomes;
  /// Of all that was said, so that two runs of a seed can be compared.
  std::uint64_t digest = 0;
  std::mt19937_64 random;
  MemoryDisk disk;
  Server server;
  test::Rig rig;
  Checker checker{server, rig.now};

 private:
  template <class T, class OnValue>
  void expect(Reply<T> reply, OnValue onValue, std::function<void(const Error&)> onError = nullptr);
  void inCallback(const std::function<void()>& check);
  void listen();
  void heardOfEnd(const std::function<void()>& check);
  void cutPower();
  [[nodiscard]] bool isOnlyOrderOfItsBody(const Order& order) const;
  void say(const std::string& what);
  [[nodiscard]] bool flushIsDue() const;
  void work(const std::function<void()>& steps);
  void noteTasks();
  void check();
  void checkRest();
  [[nodiscard]] bool isForgotten(const Row& row) const;
  std::vector<Row> rows();
  [[nodiscard]] std::optional<std::vector<Row>> rowsAtRest() const;
  std::optional<std::vector<Row>> rowsOnceSettled();
  void requireNoSecret(int beforeOrder) const;
  void calmRound();
  [[nodiscard]] std::string storedQueue();
  void requireRoomToRemove(const Error& refusal, const char* call) const;
  [[nodiscard]] bool awaited(const Task& task) const;

  std::ostream* log_;
  bool up_ = false;
  bool atRest_ = false;
  /// The disk failed in the engine's last steps, so it may be waiting to try again.
  bool troubled_ = false;
  bool jobFailedInLife_ = false;
  bool diesOnHearing_ = false;
  bool clockWasSet_ = false;
  int token_ = 0;
  int urlVersion_ = 0;
  int refusals_ = 0;
  /// MemoryDisk::changesOfFault when the queue filled the disk.
  std::int64_t filledAt_ = -1;
  int callsUnderWay_ = 0;
  std::size_t tasksNoted_ = 0;
  std::size_t firstTaskOfLife_ = 0;
  /// Tasks of the last process that it was waiting for when it ended, at rest.
  std::set<std::string> handedDown_;
  /// Enqueues of a file to move that have no answer yet, with their marks.
  std::map<const Order*, int> moving_;
  std::optional<Time> listedAt_;
  bool listUnread_ = false;
  std::vector<Row> rows_;  ///< At the last check.
  Hearing hearing_;
  Subscription subscription_;
  std::optional<Violation> violation_;
};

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
        ++refusals_;
        inCallback([&] {
          say(std::string("  refused: ") + error.what());
          if (error.code() == ErrorCode::Storage && disk.failures == failures) throw Violation(error.what());
          if (onError) onError(error);
        });
      });
}

}  // namespace outbox::sim
