#include "queue/launcher.h"

#include <algorithm>

#include "text/headers.h"
#include "text/url.h"

namespace outbox {
namespace {

std::optional<std::string> idempotencyKey(const Record& record, const Request& request, const Step& step) {
  if (request.omitIdempotencyKey) return std::nullopt;
  if (request.idempotencyKey) {
    // A key that its owner quoted keeps the suffix inside the quotes.
    std::string key = *request.idempotencyKey;
    return key.insert(key.size() - (key.ends_with('"') ? 1 : 0), step.keySuffix);
  }
  if (step.method != "POST" && step.method != "PATCH") return std::nullopt;
  return '"' + record.idempotencyKey + step.keySuffix + '"';
}

}  // namespace

Window Launcher::windowOf(const Record& record) const {
  if (context_.capabilities.needsBodyFile) {
    // Each step is cut into a file of its own. A batch should keep the system busy for minutes, as each
    // wake of the app is rationed, and take no more than half the room of a big file.
    return {100, std::clamp<std::int64_t>(record.totalBytes / 2, 16 << 20, 256 << 20)};
  }
  const bool probing = context_.conditions().trouble(record.group.origin).failures > 0;
  return {probing ? 1 : 3};
}

std::unique_ptr<Upload> Launcher::uploadOf(Record& record, const Content& content) {
  return makeUpload({record, content, context_.store.contents, context_.files, windowOf(record)});
}

bool Launcher::launch(Record& record) {
  const Content content = context_.store.contents.load(record.seq);
  const auto upload = uploadOf(record, content);
  if (upload->finished()) return false;
  std::vector<int> busy;
  for (const Flight& flight : flights_.of(record.seq)) busy.push_back(flight.key.step);
  const std::vector<int> due = upload->due(busy);
  if (due.empty() && busy.empty()) throw DamagedRow("its parts do not add up to its file");
  for (const int number : due) {
    Step step = upload->begin(number);
    const Exchange exchange{step.method, step.url};
    makeTask(record, content.request, number, std::move(step), exchange);
  }
  return true;
}

void Launcher::follow(Record& record, const Content& content, int step, const Exchange& to) {
  Step again = uploadOf(record, content)->begin(step);
  if (Url::parse(to.url).origin != Url::parse(again.url).origin) {
    const std::string* type = findHeader(again.callerHeaders, "Content-Type");
    again.callerHeaders = type != nullptr ? Headers{{"Content-Type", *type}} : Headers();
  }
  makeTask(record, content.request, step, std::move(again), to);
}

void Launcher::makeTask(const Record& record, const Request& request, int number, Step step, const Exchange& exchange) {
  const bool ahead = record.state == State::Queued;
  Flight flight;
  flight.key = {record.seq, record.generation, number, context_.environment.random.uuid(context_.turn.now)};
  flight.attempt = record.attempts + (ahead ? 1 : 0);
  flight.credentials = record.credentials;
  flight.bodyBytes = step.carriesPayload ? sizeOf(step.body) : 0;
  flight.startAt = ahead ? record.nextAttemptAt : std::nullopt;
  flight.madeInBackground = !context_.foreground;
  flight.exchange = exchange;
  flight.madeAt = context_.turn.now;

  Task task;
  task.key = flight.key.str();
  task.method = exchange.method;
  task.url = exchange.url;
  task.headers = merged(std::move(step.callerHeaders), step.ownHeaders);
  if (auto key = idempotencyKey(record, request, step))
    setHeaderIfAbsent(task.headers, {"Idempotency-Key", std::move(*key)});
  setHeader(task.headers, {"X-Request-Id", flight.key.requestId});
  task.connectTimeout = request.timeouts.connect;
  task.idleTimeout = request.timeouts.idle;
  task.startAt = flight.startAt;
  task.wifiOnly = context_.conditions().needsWifi(record.group.wifi);
  task.highPriority = request.priority == Priority::High;
  handoff_.start(flight, record, std::move(task), std::move(step.body));
}

}  // namespace outbox
