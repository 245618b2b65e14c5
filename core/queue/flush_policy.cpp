#include "queue/flush_policy.h"

#include <algorithm>

#include "rules/backoff.h"

namespace outbox {
namespace {

/// While results pour in they share flushes at least this far apart. A lone result is flushed at once.
constexpr Duration kFlushSpacing(10);
constexpr Duration kWidestFlushSpacing(100);
/// A scrub takes several flushes, so a program that sends one request after another gets one a second.
constexpr Duration kScrubSpacing(1000);
constexpr Duration kQuiet(200);

}  // namespace

bool FlushPolicy::flushDue(bool hasFacts, bool busy) const {
  const bool holding = notifier_.holding();
  return failing() || (holding && !busy) || ((holding || hasFacts) && since(lastFlush_, flushSpacing_));
}

void FlushPolicy::flushed(Duration took) {
  // On a slow disk they are further apart, so that the queue does not spend its time flushing.
  lastFlush_ = turn_.now.steady + took;
  flushSpacing_ = std::clamp(10 * took, kFlushSpacing, kWidestFlushSpacing);
}

void FlushPolicy::scrubIfDue(bool busy, bool closing) {
  const bool quiet = since(std::exchange(lastTurn_, turn_.now.steady), kQuiet);
  const bool due = closing || quiet || (!busy && since(lastScrub_, kScrubSpacing));
  if (!due || !store_.needsScrub()) return;
  lastScrub_ = turn_.now.steady;
  try {
    // Pages that are moved while acknowledgements pour in would soon be erased anyway.
    store_.scrub(closing ? INT32_MAX : quiet ? 1 : 0);
    scrubFailed_ = false;
  } catch (const StoreError&) {
    scrubFailed_ = true;  // It is still needed, and is tried with the next turn, but not by a timer.
  }
}

std::optional<Time> FlushPolicy::wakeAt(bool busy) const {
  const Time now = turn_.now.steady;
  if (failing()) return now + backoff({.base = Duration(250), .max = std::chrono::seconds(15)}, failures_, 0.5);
  if (notifier_.holding()) return busy ? lastFlush_ + flushSpacing_ : now;
  if (store_.needsScrub() && !scrubFailed_) return now + kQuiet;
  return std::nullopt;
}

}  // namespace outbox
