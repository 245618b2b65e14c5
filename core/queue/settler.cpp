#include "queue/settler.h"

#include <algorithm>

#include "rules/backoff.h"
#include "text/text.h"
#include "text/url.h"

namespace outbox {
namespace {

using Kind = Verdict::Kind;

/// By a force quit, or by a power cut that took the task's file. If the request's own is gone, the next task says so.
bool endedWithItsProcess(const Flight& flight, const Outcome& outcome) {
  return !flight.exchange && !outcome.response &&
         (outcome.failure == Failure::Stopped || outcome.failure == Failure::FileGone);
}

}  // namespace

void Settler::progressed(const std::string& key, std::int64_t bytesSent) {
  const auto parsed = TaskKey::parse(key);
  Flight* flight = parsed ? flights_.find(*parsed) : nullptr;
  if (flight == nullptr) return;
  const bool wasConnected = std::exchange(flight->connected, true);
  if (const auto& exchange = flight->exchange; exchange && !wasConnected) origins_.reached(storedOrigin(exchange->url));
  if (bytesSent == flight->bytesSent) return;
  flights_.setBytesSent(*flight, bytesSent);
  if (!context_.announcer.wanted(&Listener::onProgress) || !flights_.takeProgressTurn(flight->key.seq)) return;
  if (const auto record = context_.store.requests.load(flight->key.seq)) ledger_.reportProgress(*record);
}

void Settler::finished(const std::string& key, const Outcome& outcome) {
  const auto parsed = TaskKey::parse(key);
  if (!parsed) return;
  std::optional<Flight> flight;
  if (const Flight* expected = flights_.find(*parsed)) {
    flight = *expected;
    handoff_.ended(*parsed);
  }
  auto record = context_.store.requests.load(parsed->seq);
  if (!record || record->generation != parsed->generation || !record->live()) return;
  try {
    if (!flight) {
      settleLate(*record, *parsed, outcome);
    } else if (endedWithItsProcess(*flight, outcome)) {
      // That says nothing of the server, so it earns no wait. Each launch can see it only once.
      if (!flights_.any(record->seq)) ledger_.halt(record->seq);
      ledger_.wantTasks(record->seq);
    } else if (!endedBeforeItsTime(*flight, outcome)) {
      settle(*record, *flight, outcome);
    }
  } catch (const DamagedRow& damage) {
    ledger_.setAside(*record, damage);
  }
}

bool Settler::endedBeforeItsTime(const Flight& flight, const Outcome& outcome) {
  const std::pair step(flight.key.seq, flight.key.step);
  const bool early = flight.startAt > context_.turn.now && !outcome.response && outcome.bytesSent == 0;
  if (!early) {
    remade_.erase(step);
  } else if (remade_.insert(step).second) {
    // Only once, lest a system that ends each such task keep the queue spinning. The wait's end makes the next.
    context_.turn.onRollback.emplace_back([this, step] { remade_.erase(step); });
    ledger_.wantTasks(flight.key.seq);
  }
  return early;
}

/// The task was given up, by a pause for one, but its success still counts.
void Settler::settleLate(Record& record, const TaskKey& key, const Outcome& outcome) {
  if (!outcome.response) return;
  const Content content = context_.store.contents.load(record.seq);
  const auto upload = launcher_.uploadOf(record, content);
  const Exchange exchange = upload->exchange(key.step);
  const Verdict verdict = judge(content.request, exchange, outcome, record.transientRetries);
  if (verdict.kind != Kind::Accept || !upload->heedsLate(key.step, *outcome.response)) return;
  const std::int64_t acceptedBefore = record.acceptedBytes;
  if (upload->answered(key.step, exchange.url, *outcome.response, verdict).kind != Kind::Accept) return;
  if (record.acceptedBytes == acceptedBefore && !upload->finished()) return;
  ledger_.cancelTasks(record.seq, [&](const Flight& newer) { return newer.key.step == key.step; });
  record.requestId = key.requestId;
  carryOn(record, *upload, *outcome.response);
}

void Settler::settle(Record& record, const Flight& flight, const Outcome& outcome) {
  if (record.state == State::Queued && flight.attempt > record.attempts) {
    // The system ran a delayed task while the app was not there to see it start.
    record.state = State::Running;
    record.attempts = flight.attempt;
    record.nextAttemptAt.reset();
    ledger_.save(record);
  }
  const Content content = context_.store.contents.load(record.seq);
  const auto upload = launcher_.uploadOf(record, content);
  const int step = flight.key.step;
  const std::int64_t acceptedBefore = record.acceptedBytes;
  Case of{record, content, *upload, flight, outcome, flight.exchange ? *flight.exchange : upload->exchange(step),
          {},     {}};
  of.origin = storedOrigin(of.exchange.url);
  of.verdict = judge(content.request, of.exchange, outcome, record.transientRetries);
  if (outcome.response) {
    const Verdict ofProtocol = upload->answered(step, of.exchange.url, *outcome.response, of.verdict);
    if (!of.verdict.byRule) of.verdict = ofProtocol;
  }
  if (outcome.response || outcome.failure == Failure::Network) origins_.reached(of.origin);
  if (record.acceptedBytes > acceptedBefore) record.streak = 0;
  record.requestId = flight.key.requestId;
  announce(of);

  switch (of.verdict.kind) {
    case Kind::Accept:
      carryOn(record, *upload, outcome.response.value_or(Response()));
      break;
    case Kind::Follow:
      follow(of);
      break;
    case Kind::Park:
      park(of);
      break;
    case Kind::Retry:
      retry(of);
      break;
    case Kind::Fail:
      ledger_.fail(record,
                   {of.verdict.error.kind, of.verdict.error.message, outcome.response, upload->partIndex(step)});
      break;
  }
}

void Settler::carryOn(Record& record, Upload& upload, const Response& response) {
  if (upload.finished()) {
    ledger_.complete(record, upload.forResult(response));
    return;
  }
  ledger_.save(record);
  ledger_.wantTasks(record.seq);
  if (flights_.takeProgressTurn(record.seq)) ledger_.reportProgress(record);
}

void Settler::follow(const Case& of) {
  if (of.record.state == State::Running) {
    launcher_.follow(of.record, of.content, of.flight.key.step,
                     {of.exchange.method, of.verdict.location, of.exchange.redirects + 1});
  }
  ledger_.save(of.record);
}

void Settler::park(const Case& of) {
  Record& record = of.record;
  record.lastError = of.verdict.error;
  if (of.flight.credentials == record.credentials) {
    record.parked = true;
    record.nextAttemptAt.reset();
    record.state = State::AwaitingAuth;
    // Other parts that are under way may finish. Those that the system still holds would only be refused.
    ledger_.remakeUnstartedTasks(record.seq);
  } else if (record.state == State::Running) {
    record.state = State::Queued;  // The refusal was of headers that have been replaced since.
  }
  ledger_.save(record);
}

void Settler::retry(const Case& of) {
  Record& record = of.record;
  const Time now = context_.turn.now;
  const auto floor = of.outcome.response ? retryAfter(*of.outcome.response, now) : std::nullopt;
  if (floor) origins_.holdUntil(of.origin, std::min(*floor, record.expiresAt));
  if (record.state != State::AwaitingAuth) record.lastError = of.verdict.error;
  const auto failedBy = [&](Failure failure) { return !of.outcome.response && of.outcome.failure == failure; };

  // Of parts that fail together, only the first finds the request running, and counts.
  if (record.state == State::Running) {
    record.state = State::Queued;
    if (const auto rule = of.verdict.transientRule) {
      record.transientRetries.resize(std::max(record.transientRetries.size(), *rule + 1));
      ++record.transientRetries[*rule];
    }
    if (failedBy(Failure::Unreachable) && of.origin == record.group.origin && !context_.capabilities.startsLater) {
      origins_.unreachable(of.origin, of.content.request.retry);
    } else if (++record.streak > 1 || !failedBy(Failure::StaleConnection)) {
      // Servers close kept connections all the time, so the first such failure is worth no wait.
      record.nextAttemptAt =
          now + backoff(of.content.request.retry, record.streak, context_.environment.random.fraction());
    }
  }
  if (record.state == State::Queued && (record.nextAttemptAt || floor > now)) {
    const Time end = std::max(record.nextAttemptAt.value_or(now), floor.value_or(now));
    record.nextAttemptAt = std::min(end, record.expiresAt);
  }
  ledger_.save(record);
}

void Settler::announce(const Case& of) {
  if (!context_.announcer.wanted(&Listener::onAttempt)) return;
  constexpr std::size_t kBodyBytes = 4 << 10;
  Attempt attempt;
  attempt.id = of.record.id;
  attempt.key = of.record.key;
  attempt.requestId = of.flight.key.requestId;
  attempt.attempt = of.flight.attempt;
  attempt.url = withoutQuery(of.exchange.url);
  attempt.method = of.exchange.method;
  attempt.partIndex = of.upload.partIndex(of.flight.key.step);
  if (const auto& response = of.outcome.response) {
    const std::string_view body = withoutCutCharacter(std::string_view(response->body).substr(0, kBodyBytes));
    attempt.response = {response->status, response->headers, std::string(body),
                        response->bodyTruncated || body.size() < response->body.size()};
    if (const auto location = attempt.response->headers.find("location"); location != attempt.response->headers.end()) {
      location->second.resize(withoutQuery(location->second).size());
    }
  }
  if (of.verdict.kind != Kind::Accept) attempt.error = of.verdict.error;
  attempt.at = context_.turn.now;
  context_.announcer.event(&Listener::onAttempt, std::move(attempt));
}

}  // namespace outbox
