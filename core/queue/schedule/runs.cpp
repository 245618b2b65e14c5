#include "queue/schedule/runs.h"

#include <algorithm>

namespace outbox {

void Runs::begin(const RunOptions& options, const Answer& answer, Time now) {
  stop({}, {}, now);
  for (const Answer& earlier : end(now)) earlier.send();
  run_ = Run{options.untilIdle, std::nullopt, {answer}};
  if (!options.budget) return;
  const Duration budget = std::clamp<Duration>(*options.budget, {}, std::chrono::hours(100 * 365 * 24));
  const Duration grace = std::min<Duration>(budget / 10, std::chrono::seconds(1));
  run_->ending = {now + budget - grace, now + budget, RunEnd::Budget};
}

void Runs::stop(Duration grace, const Answer& answer, Time now) {
  if (!run_) return answer.send();
  const Time haltAt = now + std::clamp<Duration>(grace, {}, std::chrono::hours(24));
  run_->ending = {now, run_->ending ? std::min(haltAt, run_->ending->haltAt) : haltAt, RunEnd::Stopped};
  run_->answers.push_back(answer);
}

void Runs::refuse(const Error& error, Time now) {
  if (run_) run_->answers[0].refuse(error).send();
  stop({}, {}, now);
}

std::optional<Time> Runs::wakeAt(Time now) const {
  if (!run_ || !run_->ending) return std::nullopt;
  return sending(now) ? run_->ending->drainAt : run_->ending->haltAt;
}

std::vector<Answer> Runs::end(Time now) {
  if (!run_) return {};
  run_->answers[0].set(run_->ending && !sending(now) ? run_->ending->reason : RunEnd::Idle);
  return std::exchange(run_, std::nullopt).value_or(Run()).answers;
}

}  // namespace outbox
