#include "queue/schedule/task_builder.h"

#include "rules/idempotency.h"
#include "text/headers.h"
#include "text/text.h"

namespace outbox {

bool TaskBuilder::probesService(const Record& record) const {
  return conditions_.origins.of(record.route.origin).of(record.route.service).holds(record.route.retrying);
}

StoredUpload TaskBuilder::uploadOf(const Record& record) const {
  const bool probing = conditions_.origins.of(record.route.origin).failures > 0 || probesService(record);
  return {record, store_, files_, runner_.windowOf(record, probing)};
}

void TaskBuilder::makeDue(const Record& record) try {
  StoredUpload upload = uploadOf(record);
  if (upload->finished()) return void(writer_.apply(record, event::TasksMade{upload.progress, true}));
  std::vector<int> busy;
  for (const ActiveTask& task : tasks_.of(record.seq)) busy.push_back(task.key.step);
  const std::vector<int> due = upload->due(busy);
  if (due.empty() && busy.empty()) throw DamagedRow("its parts do not add up to its file");
  for (const int number : due) {
    Step step = upload->begin(number);
    const Exchange exchange{step.method, step.url};
    make(record, upload.content.request, number, std::move(step), exchange);
  }
  if (upload.progress.state != record.uploadState) writer_.apply(record, event::TasksMade{upload.progress});
} catch (const DamagedRow& damage) {
  writer_.apply(record, event::Unreadable{damage.what()});
}

void TaskBuilder::follow(const Record& record, int step, const Exchange& to) {
  StoredUpload upload = uploadOf(record);
  Step again = upload->begin(step);
  if (storedOrigin(to.url) != storedOrigin(again.url)) {
    std::erase_if(again.callerHeaders, [](const Header& header) {
      return !equalsIgnoringCase(header.name, "Content-Type") && !equalsIgnoringCase(header.name, "Range");
    });
  }
  make(record, upload.content.request, step, std::move(again), to);
  if (upload.progress.state != record.uploadState) writer_.apply(record, event::TasksMade{upload.progress});
}

void TaskBuilder::make(const Record& record, const Request& request, int number, Step step, const Exchange& exchange) {
  const bool ahead = record.state == State::Queued;
  ActiveTask active;
  active.key = {record.seq, record.generation, number, random_.uuid(turn_.now.wall)};
  active.attempt = record.attempts + (ahead ? 1 : 0);
  active.revision = record.revision;
  active.bodyBytes = step.carriesPayload ? sizeOf(step.body) : 0;
  active.startAt = placement_.startOf(record);
  active.wifiOnly = conditions_.needsWifi(record.route.wifi);
  active.inProcess =
      !ahead && sizeOf(step.body) < kLargeBytes && placement_.sendsInProcess(record, step.carriesPayload);
  if (!active.inProcess) active.session = placement_.sessionOf(record);
  active.madeInBackground = !conditions_.foreground;
  active.cutOff = turn_.cutOff.contains(record.seq);
  active.probes = !ahead && probesService(record);
  active.exchange = exchange;
  if (exchange.redirects > 0) active.redirectedTo = exchange.url;
  active.madeAt = turn_.now.steady;

  Task task;
  task.key = active.key.str();
  task.method = exchange.method;
  task.url = exchange.url;
  if (const std::string& credential = record.route.credential; !credential.empty()) {
    active.token = conditions_.gateOf(credential).token;
    step.callerHeaders = merged(std::move(step.callerHeaders), keyring_.headersFor(credential, storedOrigin(task.url)));
  }
  task.headers = merged(std::move(step.callerHeaders), step.ownHeaders);
  addIdempotencyKey(task.headers, record, request, step.method, step.keySuffix);
  if (record.saves) downloads_.equip(task, active.key, record, request);
  setHeader(task.headers, {"X-Request-Id", active.key.requestId});
  task.connectTimeout = request.timeouts.connect;
  task.idleTimeout = request.timeouts.idle;
  task.trickleTimeout = std::max<Duration>(task.idleTimeout, std::chrono::minutes(step.answersSlowly ? 30 : 0));
  task.startAt = active.startAt;
  task.wifiOnly = active.wifiOnly;
  task.inProcess = active.inProcess;
  task.session = active.session;
  task.cookies = request.cookies;
  task.highPriority = request.priority == Priority::High;
  runner_.start(std::move(active), record, std::move(task), std::move(step.body), store_.hasResultsReserve());
}

}  // namespace outbox
