#include "rules/conditions.h"

#include <algorithm>

namespace outbox {
namespace {

WaitingFor reasonToWait(const Conditions& conditions, const Record& record, bool hasWait) {
  if (record.behind) return WaitingFor::Lane;
  if (!conditions.network.online) return WaitingFor::Network;
  if (!conditions.networkAllows(record.group.wifi)) return WaitingFor::Wifi;
  if (conditions.trouble(record.group.origin).failures > 0) return WaitingFor::Network;
  return hasWait ? WaitingFor::Backoff : WaitingFor::Slot;
}

}  // namespace

OriginTrouble Conditions::trouble(const std::string& origin) const {
  const auto found = origins.find(origin);
  return found == origins.end() ? OriginTrouble() : found->second;
}

Time Conditions::opensAt(const std::string& origin) const {
  const OriginTrouble held = trouble(origin);
  return std::max(held.notBefore, held.probeAt);
}

State Conditions::restingState(const Record& record) const {
  if (paused(record.key)) return State::Paused;
  return record.parked ? State::AwaitingAuth : State::Queued;
}

Row Conditions::rowOf(const Record& record, JsonText vars, std::int64_t inFlightBytes, Time now) const {
  Row row;
  row.id = record.id;
  row.key = record.key;
  row.vars = std::move(vars);
  row.state = record.state;
  row.bytesSent = std::min(record.acceptedBytes + inFlightBytes, record.totalBytes);
  row.totalBytes = record.totalBytes;
  row.attempts = record.attempts;
  row.updatedAt = record.updatedAt;
  row.lastError = record.lastError;
  row.noNotification = record.noNotification;
  if (record.state == State::Queued) {
    const Time opens = opensAt(record.group.origin);
    const Time next = std::min(std::max(record.nextAttemptAt.value_or(Time()), opens), record.expiresAt);
    if (record.nextAttemptAt || (next > now && !record.behind)) row.nextAttemptAt = next;
    row.waitingFor = reasonToWait(*this, record, next > now);
  }
  return row;
}

}  // namespace outbox
