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

std::optional<OriginTrouble> TroubledOrigins::find(const std::string& origin) const {
  const std::scoped_lock lock(mutex_);
  const auto found = origins_.find(origin);
  return found == origins_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> TroubledOrigins::names() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(origins_.size());
  for (const auto& [origin, trouble] : origins_) names.push_back(origin);
  return names;
}

void TroubledOrigins::set(const std::string& origin, const std::optional<OriginTrouble>& trouble) {
  const std::scoped_lock lock(mutex_);
  origins_.erase(origin);
  if (trouble) origins_.emplace(origin, *trouble);
}

OriginTrouble Conditions::trouble(const std::string& origin) const {
  return origins->find(origin).value_or(OriginTrouble());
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
