#pragma once

#include "outbox/options.h"
#include "queue/answer.h"

namespace outbox {

/// Whether the queue is sending, and when that ends. A run first stops starting tasks, and gives those under
/// way a moment to finish, so that few are sent twice.
class Runs {
 public:
  /// Takes over from a run that is under way.
  void begin(const RunOptions& options, const Answer& answer, Time now);
  void stop(Duration grace, const Answer& answer, Time now);
  /// Stops at once, and gives the error to whoever waits for the run.
  void refuse(const Error& error, Time now);

  [[nodiscard]] bool active() const { return run_.has_value(); }
  [[nodiscard]] bool sending(Time now) const { return run_ && (!run_->ending || now < run_->ending->drainAt); }
  [[nodiscard]] bool overdue(Time now) const { return run_ && run_->ending && now >= run_->ending->haltAt; }
  [[nodiscard]] bool endsWhenIdle() const { return run_ && run_->untilIdle; }
  [[nodiscard]] std::optional<Time> wakeAt(Time now) const;

  /// Gives the answers, set and unsent, of all who wait for it.
  std::vector<Answer> end(Time now);

 private:
  struct Ending {
    Time drainAt;
    Time haltAt;
    RunEnd reason;
  };
  struct Run {
    bool untilIdle = false;
    std::optional<Ending> ending;
    std::vector<Answer> answers;  ///< The run's own, and then each stop's.
  };
  std::optional<Run> run_;
};

}  // namespace outbox
