#pragma once

#include <ostream>

#include "faults/sim/checker.h"
#include "faults/sim/memory_disk.h"
#include "support/rig.h"

namespace outbox::sim {

/// The real engine and store between an app, a network and a disk that are all played, under a Checker's eye. Calls
/// return at once; the queue works in step() and settle(). Every method may throw Violation.
class World {
 public:
  enum class Mood { Willing, Busy, Throttling, Refusing, Unreachable, LosesAnswer };

  /// With `outlives`, the transport is like iOS's: its tasks go on while the app is dead. `log` may be null.
  World(bool outlives, std::uint64_t seed, std::ostream* log);

  // The app. These need a queue that is up.
  void enqueue(Order given);
  void cancel(const std::string& id);
  void retry(const std::string& id);
  void clear();
  void setPaused(bool paused);
  void renewToken();
  void waitFor(const std::string& id);
  void readResults(bool acknowledge);
  Queue& queue() { return rig.queue(); }

  // The process.
  [[nodiscard]] bool up() const { return up_; }
  /// False if the disk kept the queue from opening.
  bool launch();
  /// Launches, and lets the outcomes that the system held arrive `delay` after its list, with nothing in between.
  void launchCalmly(Duration delay);
  void close();
  void crash(bool powerCut);
  void step();
  void settle();
  void advance(Duration span);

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
  };
  std::deque<Ended> outcomes;
  std::mt19937_64 random;
  MemoryDisk disk;
  Server server;
  Checker checker{server};
  test::Rig rig;

 private:
  template <class T, class OnValue>
  void expect(Reply<T> reply, OnValue onValue, std::function<void(const Error&)> onError = nullptr);
  template <class Check>
  void inCallback(const Check& check);
  void say(const std::string& what);
  void noteTasks();
  void check();
  std::vector<Row> rows();
  void requireNoSecret(int beforeOrder) const;
  void calmRound();
  [[nodiscard]] bool awaited(const Task& task) const;

  std::ostream* log_;
  bool up_ = false;
  bool atRest_ = false;
  int token_ = 0;
  int callsUnderWay_ = 0;
  std::size_t tasksNoted_ = 0;
  std::size_t firstTaskOfLife_ = 0;
  /// Tasks of the last process that it was waiting for when it ended, at rest.
  std::set<std::string> handedDown_;
  std::optional<Violation> violation_;
};

}  // namespace outbox::sim
