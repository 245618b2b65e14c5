#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "jobs/notice.h"
#include "jobs/planner.h"
#include "outbox/queue.h"

namespace outbox::jobs {

/// Called from any thread, one call at a time. None may throw or call the supervisor.
class Host : public Scheduler {
 public:
  virtual Duration uptime() = 0;
  /// Asks for Supervisor::tick, in place of an earlier request.
  virtual void tickAt(Duration uptime) = 0;
  virtual void show(const Notice& notice) = 0;
  virtual void hide() = 0;
};

/// What the system and earlier processes have to tell at a start.
struct Start {
  std::vector<Job> held{};
  bool hasUserInitiatedJobs = false;
  NoticeOptions notice{};
};

/// A queue that sends while the app is visible or a job runs. It keeps a job armed for what is left, before the call
/// that added the work answers, and keeps the notification current. Any thread may call it.
class Supervisor {
 public:
  /// Throws as Queue's constructor does.
  Supervisor(Host& host, Start start, Options options, std::unique_ptr<Transport> transport);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  Queue& queue() { return queue_; }

  void setVisible(bool visible);
  void setNetwork(Network network);
  void setNoticeOptions(NoticeOptions options);
  void jobStarted(int id);
  void jobStopped(int id);
  void tick();

 private:
  template <class Change>
  void update(const Change& change, bool isTick = false);
  void applySending(Sending sending);
  void refreshNotice();

  Host& host_;
  std::mutex mutex_;
  Planner planner_;
  Tally tally_;
  NoticeOptions noticeOptions_;
  Network network_;
  Sending sending_ = Sending::Off;
  std::optional<Notice> shown_;
  /// The notification may be other than `shown_`: a killed process leaves one, and the end of a job takes one away.
  bool shownInDoubt_ = true;
  std::optional<Duration> noticeDueAt_;
  std::optional<Duration> tickAt_;
  bool closing_ = false;
  // Last, so that the queue's thread has ended before anything that it uses is gone.
  Queue queue_;
  Subscription subscription_;
};

}  // namespace outbox::jobs
