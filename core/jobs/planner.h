#pragma once

#include <map>
#include <optional>
#include <vector>

#include "outbox/status.h"

// When to ask Android's JobScheduler for a job, when to end one, and when the queue may send.

namespace outbox::jobs {

enum class Kind { AnyNetwork = 0, Wifi = 1, UserInitiated = 2 };

/// Scheduling under the id of a running job stops that job, so each kind goes round a few ids.
constexpr int kIdsPerKind = 4;
/// Ids are from 0 up to this. They are stored by the system, and so must keep their meaning.
constexpr int kIdCount = 3 * kIdsPerKind;
constexpr Kind kindOf(int id) { return static_cast<Kind>(id / kIdsPerKind); }

/// Android counts a run of ten minutes as a timeout, and restricts an app that has many.
constexpr Duration kBudget = std::chrono::minutes(9);
/// From this age a job asks for its successor. If that starts in time, transfers go on unbroken.
constexpr Duration kHandover = kBudget - std::chrono::seconds(30);
/// Transfers may finish for this long once nothing keeps the process awake.
constexpr Duration kGrace = std::chrono::seconds(25);
/// A job outlasts its work by this much. Android restricts an app that schedules 250 jobs in a minute.
constexpr Duration kLinger = std::chrono::seconds(3);

struct Job {
  int id = 0;
  Time dueAt;
};

struct Moment {
  Time wall;        ///< The clock of Outlook.
  Duration uptime;  ///< A clock that nobody can set.
};

enum class Sending { On, Draining, Off };

/// The requests that an ordinary job may be too short for.
enum class Large { None, Waiting, Running };

/// None of these may call the planner.
class Scheduler {
 public:
  virtual ~Scheduler() = default;
  /// False if the system refuses.
  virtual bool schedule(const Job& job, Duration delay) = 0;
  virtual void cancel(int id) = 0;
  /// With `again` the system keeps the job, and runs it after a wait of its own choice.
  virtual void finish(int id, bool again) = 0;
};

/// Call act() after each change, and when the time that it gave has come.
class Planner {
 public:
  /// `held` are the jobs that the system has from earlier processes.
  Planner(Scheduler& scheduler, const std::vector<Job>& held, bool hasUserInitiatedJobs);

  void setOutlook(const Outlook& outlook) { outlook_ = outlook; }
  void setLarge(Large large) { large_ = large; }
  void setVisible(bool visible);
  void started(int id, Duration uptime);
  /// The system has ended the job, and may have kept it for a later run.
  void stopped(int id);

  /// Gives the uptime at which to act again.
  std::optional<Duration> act(Moment now);

  [[nodiscard]] const std::optional<Outlook>& outlook() const { return outlook_; }
  [[nodiscard]] Sending sending() const { return sending_; }
  [[nodiscard]] bool runs(Kind kind) const;

 private:
  struct Running {
    Duration since;
    std::optional<Duration> idleSince{};
    bool leaving = false;  ///< It has no more work, or no more time.
  };
  struct Armed {
    std::optional<Time> dueAt;  ///< Unset if the system kept it after a run.
    std::optional<Duration> idleSince{};
  };

  [[nodiscard]] std::optional<Time> dueAt(Kind kind) const;
  [[nodiscard]] bool hasWork(Kind kind) const;
  [[nodiscard]] bool covered(Kind kind) const;
  [[nodiscard]] bool lacksJob(Kind kind) const;
  [[nodiscard]] bool stranded() const;
  void review(int id, Running& job);
  void armOrdinary(Kind kind);
  void armUserInitiated();
  bool schedule(Kind kind, Time due);
  void cancelIdleJobs();
  void decideSending();
  void finishLeavers();
  /// Whether the uptime has come. If not, act() asks to be called then.
  bool reached(Duration uptime);
  bool lingered(std::optional<Duration>& idleSince, bool idle);

  Scheduler& scheduler_;
  const bool hasUserInitiatedJobs_;
  std::optional<Outlook> outlook_;
  Large large_ = Large::None;
  bool visible_ = false;

  std::map<int, Running> running_;
  std::map<int, Armed> armed_;
  std::map<Kind, int> lastId_;
  std::map<Kind, Duration> refusedUntil_;
  Sending sending_ = Sending::Off;
  Duration haltAt_{};
  bool stoppedBySystem_ = false;

  Moment now_{};
  std::optional<Duration> wakeAt_;
};

}  // namespace outbox::jobs
