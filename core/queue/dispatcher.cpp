#include "queue/dispatcher.h"

#include <algorithm>

namespace outbox {
namespace {

/// A request that has not connected after this long no longer keeps other origins from its slot.
constexpr Duration kConnectPatience = std::chrono::seconds(2);
/// With such requests, and those of high priority, the total stays within this many times the concurrency.
constexpr int kOverflow = 4;

/// Since when the request has been trying to connect. Unset once it has.
std::optional<Time> connectingSince(const Flights::OfRequest& request) {
  if (std::ranges::any_of(request.flights, &Flight::connected)) return std::nullopt;
  return request.flights.front().madeAt;
}

}  // namespace

bool Dispatcher::expire(const std::function<bool(const Record&)>& may) {
  const int most = kTurnBatch + static_cast<int>(flights_.byRequest().size());
  const auto expired = context_.store.requests.expiredBy(context_.turn.now, most);
  for (const std::int64_t seq : expired) {
    auto record = context_.store.requests.load(seq);
    if (!record || !may(*record)) continue;
    const std::string last = record->lastError ? "; the last failure was: " + record->lastError->message : "";
    ledger_.fail(*record, {.kind = ErrorKind::Expired, .message = "the deadline passed" + last});
  }
  if (std::ssize(expired) < most) return true;
  context_.turn.again = true;
  return false;
}

void Dispatcher::endDueWaits() {
  const auto due = context_.store.requests.waitsEndedBy(context_.turn.now, kTurnBatch);
  for (const std::int64_t seq : due) {
    if (auto record = context_.store.requests.load(seq)) {
      record->nextAttemptAt.reset();
      ledger_.save(*record);
    }
  }
}

void Dispatcher::reviewAll() {
  if (!context_.capabilities.startsLater) return;
  for (const std::int64_t seq : context_.store.requests.waitsEndedBy(Time::max(), -1)) ledger_.wantTasks(seq);
  for (const std::int64_t seq : flights_.seqs()) ledger_.wantTasks(seq);
}

void Dispatcher::dispatch(bool sending) {
  const auto supplyWanted = [&] {
    for (const std::int64_t seq : ledger_.takeWantingTasks()) {
      if (auto record = context_.store.requests.load(seq)) supplyTasks(*record, sending);
    }
  };
  if (sending) endDueWaits();
  supplyWanted();
  for (int started = 0; sending; ++started) {
    const auto seq = pick();
    auto record = seq ? context_.store.requests.load(*seq) : std::nullopt;
    if (!record) break;
    // If a power cut undid the result before it in its lane, that request would be sent again after this one.
    if (record->lane && context_.announcer.holding() && !context_.turn.durable) context_.turn.wantsFlush = true;
    if (context_.turn.wantsFlush || started == kTurnBatch) {
      context_.turn.again = true;
      break;
    }
    start(*record);
  }
  supplyWanted();
}

void Dispatcher::supplyTasks(Record& record, bool sending) {
  const bool startsLater = context_.capabilities.startsLater;
  const Time floor = context_.conditions().trouble(record.group.origin).notBefore;
  if (record.state == State::Queued) {
    if (!sending || !startsLater || !record.nextAttemptAt || record.behind) return;
    // The system knows nothing of the origin's Retry-After, so the task's own wait has to cover it.
    if (const Time end = std::min(floor, record.expiresAt); *record.nextAttemptAt < end) {
      record.nextAttemptAt = end;
      ledger_.save(record);
    }
    if (*record.nextAttemptAt < record.expiresAt) launchAndSave(record);
    return;
  }
  if (record.state != State::Running) return;
  const bool held = floor > context_.turn.now;
  if (sending && !held && (startsLater || context_.conditions().networkAllows(record.group.wifi))) {
    launchAndSave(record);
  } else if (!flights_.any(record.seq)) {
    ledger_.halt(record.seq);
  }
}

void Dispatcher::start(Record& record) {
  const Time floor = context_.conditions().trouble(record.group.origin).notBefore;
  // Only a transport that starts tasks later gets here early: the wait then runs in the system.
  if (floor > context_.turn.now && !flights_.any(record.seq)) {
    record.nextAttemptAt = std::min(floor, record.expiresAt);
    ledger_.save(record);
    return;
  }
  record.state = State::Running;
  ++record.attempts;
  if (floor > context_.turn.now) {
    ledger_.save(record);  // The tasks that it has go on, and each one's end asks for more.
  } else {
    launchAndSave(record);
  }
}

void Dispatcher::launchAndSave(Record& record) {
  try {
    const std::string uploadState = record.uploadState;
    const bool unfinished = launcher_.launch(record);
    if (!record.stored || record.stored->state != record.state || record.uploadState != uploadState)
      ledger_.save(record);
    if (!unfinished) ledger_.complete(record, std::nullopt);
  } catch (const DamagedRow& damage) {
    ledger_.setAside(record, damage);
  }
}

std::optional<std::int64_t> Dispatcher::pick() {
  const ReadyIndex::Head* best = nullptr;
  for (const ReadyIndex::Heads& heads : ready_.heads()) {
    const ReadyIndex::Head* first = firstThatMayGo(heads);
    if (first != nullptr && (best == nullptr || *first < *best)) best = first;
  }
  return best != nullptr ? std::optional(best->seq) : std::nullopt;
}

const ReadyIndex::Head* Dispatcher::firstThatMayGo(const ReadyIndex::Heads& heads) const {
  const bool startsLater = context_.capabilities.startsLater;
  if (heads.empty() || !(startsLater || context_.conditions().networkAllows(heads.begin()->group.wifi))) return nullptr;
  for (const ReadyIndex::Head& head : heads) {
    // No later head is open, or would find a slot where one of a new origin does not.
    if (head.opensAt != Time() ||
        !hasSlot({.origin = "", .rank = head.group.rank == Rank::Normal ? Rank::Normal : Rank::High}))
      break;
    if ((startsLater || !awaitsProbe(head.group.origin)) && hasSlot(head.group)) return &head;
  }
  return nullptr;
}

bool Dispatcher::awaitsProbe(const std::string& origin) const {
  const auto isProbe = [&](const auto& entry) {
    return entry.second.group.origin == origin && connectingSince(entry.second);
  };
  return context_.conditions().trouble(origin).failures > 0 && std::ranges::any_of(flights_.byRequest(), isProbe);
}

bool Dispatcher::hasSlot(const Group& group) const {
  if (context_.capabilities.limitsConcurrency) return true;
  const auto& requests = flights_.byRequest();
  if (std::ssize(requests) >= std::int64_t{kOverflow} * context_.concurrency) return false;
  const auto standsInTheWay = [&](const auto& entry) {
    const Flights::OfRequest& other = entry.second;
    // A large request of high priority still waits for its like.
    if (other.large && group.rank > std::min(other.group.rank, Rank::HighAndLarge)) return false;
    const auto since = connectingSince(other);
    return other.group.origin == group.origin || !since || context_.turn.now < *since + kConnectPatience;
  };
  return std::ranges::count_if(requests, standsInTheWay) < context_.concurrency;
}

Dispatcher::Forecast Dispatcher::forecast(bool sending) {
  const Conditions& conditions = context_.conditions();
  const Time now = context_.turn.now;
  Forecast result;
  result.outlook.transferring = !flights_.empty();
  const auto canGoAt = [&](WifiRule wifi, Time time) {
    keepEarlier(conditions.needsWifi(wifi) ? result.outlook.nextWifiAt : result.outlook.nextAt,
                time > now ? time : Time());
  };

  const auto waitEnds = context_.store.requests.nextWaitEnds();
  for (std::size_t wifi = 0; wifi < waitEnds.size(); ++wifi) {
    if (const auto end = waitEnds.at(wifi)) canGoAt(static_cast<WifiRule>(wifi), *end);
    if (sending) keepEarlier(result.wakeAt, waitEnds.at(wifi));
  }
  bool anyReady = false;
  for (const ReadyIndex::Heads& heads : ready_.heads()) {
    if (heads.empty()) continue;
    anyReady = true;
    canGoAt(heads.begin()->group.wifi, heads.begin()->opensAt);
    const auto closed = ReadyIndex::firstClosed(heads);
    if (sending && closed != heads.end()) keepEarlier(result.wakeAt, closed->opensAt);
  }
  if (!sending || !anyReady) return result;
  for (const auto& [seq, request] : flights_.byRequest()) {
    const auto since = connectingSince(request);
    if (since && *since + kConnectPatience > now) keepEarlier(result.wakeAt, *since + kConnectPatience);
  }
  return result;
}

}  // namespace outbox
