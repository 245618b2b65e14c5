#include "rules/waiting.h"

#include <algorithm>
#include <array>

namespace outbox {

Wait whyWaiting(const Group& group, const Conditions& conditions, Time now, Time ownWait) {
  const OriginTrouble trouble = conditions.origins.of(group.origin);
  Wait wait;
  if (const Time end = std::max({ownWait, trouble.notBefore, trouble.probeAt}); end > now) wait.until = end;
  const bool lacksWifi = conditions.needsWifi(group.wifi) && !conditions.network.wifi;
  wait.blocker = !conditions.network.online ? Blocker::Offline
                 : lacksWifi                ? Blocker::Wifi
                 : trouble.failures > 0     ? Blocker::OriginDown
                 : wait.until > now         ? Blocker::Backoff
                                            : Blocker::None;
  if (!conditions.systemWaits) {
    wait.handOverAt = wait.until;
    wait.mayGo = wait.blocker > Blocker::Wifi && wait.until == Time();
  }
  return wait;
}

Wait whyWaiting(const Record& record, const Conditions& conditions, Time now) {
  Wait wait = whyWaiting(record.group, conditions, now, record.nextAttemptAt.value_or(Time()));
  wait.blocker = conditions.paused(record.key) ? Blocker::Pause
                 : record.parked               ? Blocker::Credential
                 : record.behind               ? Blocker::Lane
                                               : wait.blocker;
  wait.mayGo = wait.mayGo && wait.blocker > Blocker::Lane;
  return wait;
}

Row rowOf(const Record& record, State shown, JsonText vars, std::int64_t inFlightBytes, const Conditions& conditions,
          const Now& now) {
  Row row;
  row.id = record.id;
  row.key = record.key;
  row.vars = std::move(vars);
  row.state = shown;
  row.bytesSent = std::min(record.acceptedBytes + inFlightBytes, record.totalBytes);
  row.totalBytes = record.totalBytes;
  row.attempts = record.attempts;
  row.updatedAt = record.updatedAt;
  row.lastError = record.lastError;
  row.noNotification = record.noNotification;
  if (shown != State::Queued) return row;
  // By Blocker. The first two are states of their own, which a row shows as soon as they are committed.
  constexpr std::array kShown = {WaitingFor::Slot, WaitingFor::Slot,    WaitingFor::Lane,    WaitingFor::Network,
                                 WaitingFor::Wifi, WaitingFor::Network, WaitingFor::Backoff, WaitingFor::Slot};
  const Wait wait = whyWaiting(record, conditions, now.steady);
  row.waitingFor = kShown.at(static_cast<std::size_t>(wait.blocker));
  const Time next = std::min(std::max(wait.until, record.nextAttemptAt.value_or(Time())), record.deadline.steady(now));
  if (record.nextAttemptAt || (next > now.steady && !record.behind)) row.nextAttemptAt = now.toWall(next);
  return row;
}

}  // namespace outbox
