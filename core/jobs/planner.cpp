#include "jobs/planner.h"

#include <algorithm>
#include <utility>

namespace outbox::jobs {
namespace {

/// A running job waits this long for a retry, which is cheaper than another job.
constexpr Duration kOrdinaryPatience = std::chrono::seconds(15);
/// A user-initiated job cannot be had again from the background, so it waits longer.
constexpr Duration kUserInitiatedPatience = std::chrono::minutes(5);
/// An armed job is replaced only to gain more than this.
constexpr Duration kSlack = std::chrono::seconds(1);
constexpr Duration kAfterRefusal = std::chrono::seconds(30);

}  // namespace

Planner::Planner(Scheduler& scheduler, const std::vector<Job>& held, bool hasUserInitiatedJobs)
    : scheduler_(scheduler), hasUserInitiatedJobs_(hasUserInitiatedJobs) {
  for (const Job& job : held) armed_[job.id] = {job.dueAt};
}

void Planner::setVisible(bool visible) {
  visible_ = visible;
  if (visible) refusedUntil_.erase(Kind::UserInitiated);
}

void Planner::started(int id, Duration uptime) {
  armed_.erase(id);
  running_.insert_or_assign(id, Running{uptime});
  lastId_[kindOf(id)] = id;
}

void Planner::stopped(int id) {
  running_.erase(id);
  armed_[id] = {};
  stoppedBySystem_ = true;
}

bool Planner::runs(Kind kind) const {
  return std::ranges::any_of(running_, [&](const auto& job) { return kindOf(job.first) == kind; });
}

std::optional<Duration> Planner::act(Moment now) {
  now_ = now;
  wakeAt_.reset();
  for (auto& [id, job] : running_) review(id, job);
  // Arming comes before finishing, so that a kill at any point leaves a job.
  if (outlook_) {
    armOrdinary(Kind::AnyNetwork);
    armOrdinary(Kind::Wifi);
    armUserInitiated();
    cancelIdleJobs();
  }
  decideSending();
  finishLeavers();
  return wakeAt_;
}

/// When a job of this kind should start. A transfer under way needs one now, in case the app is left or killed.
std::optional<Time> Planner::dueAt(Kind kind) const {
  if (!outlook_) return now_.wall;
  if (kind == Kind::UserInitiated && large_ == Large::None) return std::nullopt;
  if (kind != Kind::Wifi && outlook_->transferring) return now_.wall;
  std::optional<Time> due = kind == Kind::Wifi ? outlook_->nextWifiAt : outlook_->nextAt;
  // A large upload that must wait for Wi-Fi could keep its job for days, but one that waits for a retry cannot.
  if (kind == Kind::UserInitiated && !due && outlook_->nextWifiAt > Time()) due = outlook_->nextWifiAt;
  return due ? std::optional(std::max(*due, now_.wall)) : std::nullopt;
}

bool Planner::hasWork(Kind kind) const {
  if (kind == Kind::Wifi && outlook_ && outlook_->transferring) return true;
  const auto due = dueAt(kind);
  return due && *due <= now_.wall + (kind == Kind::UserInitiated ? kUserInitiatedPatience : kOrdinaryPatience);
}

/// The system runs a job again if its process dies, so a running job is as good as an armed one.
bool Planner::covered(Kind kind) const {
  return std::ranges::any_of(running_, [&](const auto& job) {
    return !job.second.leaving && (kind == Kind::Wifi || kindOf(job.first) != Kind::Wifi);
  });
}

bool Planner::lacksJob(Kind kind) const {
  const auto due = dueAt(kind);
  // One that is too early only finds that out, and arms the next.
  const auto soonEnough = [&](const auto& job) {
    return kindOf(job.first) == kind && job.second.dueAt && *job.second.dueAt <= *due + kSlack;
  };
  return due && !covered(kind) && std::ranges::none_of(armed_, soonEnough);
}

/// After arming: the system has refused a job, or a failing store has given no outlook. Any job is then worth keeping.
bool Planner::stranded() const { return lacksJob(Kind::AnyNetwork) || lacksJob(Kind::Wifi); }

void Planner::review(int id, Running& job) {
  const bool ordinary = kindOf(id) != Kind::UserInitiated;
  // Ordinary jobs draw on a quota.
  const bool superseded = ordinary && runs(Kind::UserInitiated) && hasWork(Kind::UserInitiated);
  job.leaving =
      lingered(job.idleSince, superseded || !hasWork(kindOf(id))) || (ordinary && reached(job.since + kHandover));
}

void Planner::armOrdinary(Kind kind) {
  const auto due = dueAt(kind);
  if (!due || !lacksJob(kind) || !schedule(kind, *due)) return;
  std::erase_if(armed_, [&](const auto& job) {
    const bool replaced = kindOf(job.first) == kind && job.first != lastId_[kind];
    if (replaced) scheduler_.cancel(job.first);
    return replaced;
  });
}

void Planner::armUserInitiated() {
  if (!hasUserInitiatedJobs_ || !visible_ || large_ != Large::Running || runs(Kind::UserInitiated)) return;
  const auto isOne = [](const auto& job) { return kindOf(job.first) == Kind::UserInitiated; };
  if (std::ranges::none_of(armed_, isOne)) schedule(Kind::UserInitiated, now_.wall);
}

bool Planner::schedule(Kind kind, Time due) {
  if (const auto refusal = refusedUntil_.find(kind); refusal != refusedUntil_.end() && !reached(refusal->second)) {
    return false;
  }
  const int first = static_cast<int>(kind) * kIdsPerKind;
  const int last = lastId_.try_emplace(kind, first + kIdsPerKind - 1).first->second;
  for (int step = 1; step <= kIdsPerKind; ++step) {
    const int id = first + (last + step) % kIdsPerKind;
    // An armed job may be starting just now, so its id is the last resort.
    if (running_.contains(id) || (armed_.contains(id) && step < kIdsPerKind)) continue;
    if (!scheduler_.schedule({id, due}, due - now_.wall)) break;
    armed_[id] = {due};
    lastId_[kind] = id;
    return true;
  }
  reached(refusedUntil_[kind] = now_.uptime + kAfterRefusal);
  return false;
}

void Planner::cancelIdleJobs() {
  const bool keepAll = stranded();
  for (auto job = armed_.begin(); job != armed_.end();) {
    const Kind kind = kindOf(job->first);
    const bool idle = kind == Kind::UserInitiated ? large_ == Large::None : !dueAt(kind);
    if (lingered(job->second.idleSince, idle && !keepAll)) {
      scheduler_.cancel(job->first);
      job = armed_.erase(job);
    } else {
      ++job;
    }
  }
}

void Planner::decideSending() {
  const bool atOnce = std::exchange(stoppedBySystem_, false);
  if (visible_ || std::ranges::any_of(running_, [](const auto& job) { return !job.second.leaving; })) {
    sending_ = Sending::On;
  } else if (sending_ != Sending::Off) {
    if (sending_ == Sending::On) haltAt_ = now_.uptime + kGrace;
    for (const auto& [id, job] : running_) {
      if (kindOf(id) != Kind::UserInitiated) haltAt_ = std::min(haltAt_, job.since + kHandover + kGrace);
    }
    sending_ = atOnce || reached(haltAt_) ? Sending::Off : Sending::Draining;
  }
}

/// A job keeps the process awake until its transfers have ended, or something else has taken them over.
void Planner::finishLeavers() {
  const bool needed = sending_ != Sending::On && outlook_ && (outlook_->sending || outlook_->transferring);
  const bool again = stranded();
  std::erase_if(running_, [&](const auto& job) {
    if (!job.second.leaving || (needed && !reached(job.second.since + kBudget))) return false;
    scheduler_.finish(job.first, again);
    if (again) armed_[job.first] = {};
    return true;
  });
}

bool Planner::reached(Duration uptime) {
  if (now_.uptime >= uptime) return true;
  wakeAt_ = std::min(wakeAt_.value_or(uptime), uptime);
  return false;
}

bool Planner::lingered(std::optional<Duration>& idleSince, bool idle) {
  idleSince = idle ? std::optional(idleSince.value_or(now_.uptime)) : std::nullopt;
  return idleSince && reached(*idleSince + kLinger);
}

}  // namespace outbox::jobs
