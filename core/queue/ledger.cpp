#include "queue/ledger.h"

#include "text/text.h"

namespace outbox {

void Ledger::save(Record& record, const JsonText* vars) {
  const auto before = record.stored;
  const auto oldLane = before ? before->heldLane : std::nullopt;
  const auto lane = record.heldLane();
  const bool leavesHead = oldLane && !record.behind && lane != oldLane;
  if (lane != oldLane) record.behind = lane && context_.store.requests.laneTaken(*lane);
  record.updatedAt = context_.turn.now;
  context_.store.requests.write(record);

  ready_.moved(record.seq, before ? before->readyIn : std::nullopt, record.readyIn());
  if (context_.capabilities.startsLater && record.state == State::Queued && record.nextAttemptAt) wantTasks(record.seq);
  const bool changed = !before || before->state != record.state || before->generation != record.generation;
  if (changed && context_.announcer.wanted(&Listener::onState)) {
    JsonText shown = vars != nullptr ? *vars : context_.store.contents.vars(record.seq);
    context_.announcer.event(
        &Listener::onState,
        context_.conditions().rowOf(record, std::move(shown), flights_.bytesSent(record.seq), context_.turn.now));
  }
  if (leavesHead) advanceLane(*oldLane);
}

void Ledger::advanceLane(const std::string& lane) {
  RequestTable& requests = context_.store.requests;
  const auto seq = requests.nextInLane(lane);
  if (auto next = seq ? requests.load(*seq) : std::nullopt) {
    next->behind = false;
    requests.write(*next);
    ready_.moved(next->seq, std::nullopt, next->readyIn());
    wantTasks(next->seq);
  }
}

void Ledger::complete(Record& record, std::optional<Response> response) {
  record.acceptedBytes = record.totalBytes;
  record.lastError.reset();
  reportProgress(record);
  Result result;
  result.kind = ResultKind::Completed;
  result.response = std::move(response);
  result.parts = context_.store.contents.acceptedParts(record.seq);
  settle(record, State::Completed, std::move(result));
}

void Ledger::fail(Record& record, RequestError error) {
  record.lastError = {error.kind, error.message, error.response ? std::optional(error.response->status) : std::nullopt};
  Result result;
  result.kind = ResultKind::Error;
  result.error = std::move(error);
  settle(record, State::Error, std::move(result));
}

void Ledger::cancel(Record& record) {
  Result result;
  result.kind = ResultKind::Cancelled;
  settle(record, State::Cancelled, std::move(result));
}

void Ledger::setAside(Record& record, const DamagedRow& damage) {
  context_.warn("error", "request " + inQuotes(record.id) + ": " + damage.what());
  if (record.live()) fail(record, {.kind = ErrorKind::Unknown, .message = damage.what()});
}

void Ledger::settle(Record& record, State state, Result result) {
  cancelTasks(record.seq);
  result.eventId = context_.environment.random.uuid(context_.turn.now);
  result.id = record.id;
  result.key = record.key;
  result.vars = context_.store.contents.vars(record.seq);
  result.at = context_.turn.now;
  result.attempts = record.attempts;
  result.requestId = record.requestId;
  context_.store.journal.append(result, record.generation);
  context_.announcer.resultJournaled();
  if (!context_.turn.durable) context_.board.hideResult(record.seq, record.state);

  // It is never sent again. A row that shrinks is rewritten where it stands, and one that grows splits its page.
  if (state == State::Completed) record.idempotencyKey.clear();
  record.requestId.reset();
  record.state = state;
  record.parked = false;
  record.nextAttemptAt.reset();
  save(record, &result.vars);
  onEnded(record.id);
}

void Ledger::retire(const Record& record) {
  cancelTasks(record.seq);
  context_.store.requests.erase(record.seq);
  context_.store.contents.erase(record.seq);
  context_.store.markForScrub();
  ready_.moved(record.seq, record.readyIn(), std::nullopt);
  if (const auto lane = record.heldLane(); lane && !record.behind) advanceLane(*lane);
}

void Ledger::remove(const Record& record) {
  retire(record);
  removeFolderAfterCommit(record.folder);
  if (context_.announcer.wanted(&Listener::onRemoved)) context_.announcer.event(&Listener::onRemoved, record.id);
  onEnded(record.id);
}

void Ledger::removeFolderAfterCommit(const std::optional<std::string>& folder) {
  if (folder) context_.turn.afterCommit.emplace_back([this, name = *folder] { context_.files.remove(name); });
}

void Ledger::beginGeneration(Record& record) {
  Random& random = context_.environment.random;
  record.generation = static_cast<std::int64_t>(random.bits() >> 1U | 1U);
  record.idempotencyKey = random.uuid(context_.turn.now);
  record.attempts = 0;
  record.streak = 0;
  record.transientRetries.clear();
  record.lastError.reset();
  record.requestId.reset();
  endWait(record);
}

void Ledger::endWait(Record& record) {
  cancelTasks(record.seq, [&](const Flight& flight) { return flight.startAt > context_.turn.now; });
  record.parked = false;
  record.nextAttemptAt.reset();
  record.state = context_.conditions().restingState(record);
}

void Ledger::cancelTasks(std::int64_t seq, const std::function<bool(const Flight&)>& which) {
  for (const Flight& flight : flights_.of(seq)) {
    if (!which || which(flight)) handoff_.cancel(flight.key);
  }
}

void Ledger::remakeUnstartedTasks(std::int64_t seq) {
  // Any other transport starts a task at once, so one that has reported nothing may well be sent.
  if (!context_.capabilities.startsLater || !flights_.any(seq)) return;
  cancelTasks(seq, [&](const Flight& flight) { return !flight.firstList || flight.startAt > context_.turn.now; });
  wantTasks(seq);
  handoff_.wantList();
}

void Ledger::halt(std::int64_t seq) {
  cancelTasks(seq);
  if (auto record = context_.store.requests.load(seq); record && record->state == State::Running) {
    record->state = State::Queued;
    save(*record);
  }
}

void Ledger::reportProgress(const Record& record) {
  if (!context_.announcer.wanted(&Listener::onProgress)) return;
  const std::int64_t sent = std::min(record.acceptedBytes + flights_.bytesSent(record.seq), record.totalBytes);
  context_.announcer.event(&Listener::onProgress, Progress{record.id, sent, record.totalBytes});
}

}  // namespace outbox
