#include "queue/upkeep.h"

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

bool Upkeep::flushDue(bool hasFacts, bool busy) const {
  const bool holding = context_.announcer.holding();
  return failing() || (holding && !busy) || ((holding || hasFacts) && since(lastFlush_, flushSpacing_));
}

void Upkeep::committed(bool durable) {
  if (!durable) return;
  // On a slow disk they are further apart, so that the queue does not spend its time flushing.
  lastFlush_ = context_.environment.now();
  flushSpacing_ = std::clamp(10 * (lastFlush_ - context_.turn.now), kFlushSpacing, kWidestFlushSpacing);
}

void Upkeep::scrubIfDue(bool busy, bool closing) {
  const bool quiet = since(std::exchange(lastTurn_, context_.turn.now), kQuiet);
  const bool due = closing || quiet || (!busy && since(lastScrub_, kScrubSpacing));
  if (!due || !context_.store.needsScrub()) return;
  lastScrub_ = context_.turn.now;
  try {
    context_.store.scrub();
    scrubFailed_ = false;
  } catch (const StoreError&) {
    scrubFailed_ = true;  // It is still needed, and is tried with the next turn, but not by a timer.
  }
}

void Upkeep::failed(const Error& error) {
  if (failures_++ > 0) return;
  const Diagnostic diagnostic{context_.turn.now, "error",
                              std::string("nothing is sent until the store works again: ") + error.what()};
  context_.announcer.emitNow(&Listener::onDiagnostic, diagnostic);
  context_.inbox.fact([this, diagnostic] { context_.store.settings.addDiagnostic(diagnostic); });
}

void Upkeep::recovered() { failures_ = 0; }

std::optional<Time> Upkeep::wakeAt(bool busy) const {
  const Time now = context_.turn.now;
  if (failing()) return now + backoff({.base = Duration(250), .max = std::chrono::seconds(15)}, failures_, 0.5);
  if (context_.announcer.holding()) return busy ? lastFlush_ + flushSpacing_ : now;
  if (context_.store.needsScrub() && !scrubFailed_) return now + kQuiet;
  return std::nullopt;
}

}  // namespace outbox
