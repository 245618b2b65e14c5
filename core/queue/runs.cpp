#include "queue/runs.h"

#include <algorithm>

namespace outbox {

void Runs::begin(const RunOptions& options, std::optional<Answer<RunEnd>> answer, Time now) {
  stop({}, std::nullopt, now);
  if (run_) farewell(now)();
  run_ = Run{options.untilIdle, std::nullopt, std::move(answer), {}};
  if (!options.budget) return;
  const Duration budget = std::clamp<Duration>(*options.budget, {}, std::chrono::hours(100 * 365 * 24));
  const Duration grace = std::min<Duration>(budget / 10, std::chrono::seconds(1));
  run_->ending = {now + budget - grace, now + budget, RunEnd::Budget};
}

void Runs::stop(Duration grace, std::optional<Answer<>> answer, Time now) {
  if (!run_) {
    if (answer) answer->resolve({});
    return;
  }
  const Time haltAt = now + std::clamp<Duration>(grace, {}, std::chrono::hours(24));
  run_->ending = {now, run_->ending ? std::min(haltAt, run_->ending->haltAt) : haltAt, RunEnd::Stopped};
  if (answer) run_->stops.push_back(*answer);
}

void Runs::refuse(const Error& error, Time now) {
  if (run_ && run_->answer) run_->answer->reject(error);
  stop({}, std::nullopt, now);
}

std::optional<Time> Runs::wakeAt(Time now) const {
  if (!run_ || !run_->ending) return std::nullopt;
  return sending(now) ? run_->ending->drainAt : run_->ending->haltAt;
}

Action Runs::farewell(Time now) const {
  const Run run = run_.value_or(Run());
  const RunEnd reason = run.ending && !sending(now) ? run.ending->reason : RunEnd::Idle;
  return [run, reason] {
    if (run.answer) run.answer->resolve(reason);
    for (const Answer<>& stop : run.stops) stop.resolve({});
  };
}

}  // namespace outbox
