#include "queue/handoff.h"

#include <algorithm>
#include <set>

namespace outbox {

void Handoff::start(Flight flight, const Record& record, Task task, std::vector<Segment> body) {
  if (reclaim(flight, record)) return;
  flight.firstList.reset();
  flights_.add(flight, record);
  auto segmented = std::make_shared<const SegmentedBody>(context_.environment.disk, std::move(body));
  task.body = segmented;
  // A turn with no flush acts on no call, so the request is safe already, and may travel while the turn commits.
  if (!context_.turn.durable && !context_.capabilities.needsBodyFile && context_.store.hasResultsReserve()) {
    context_.turn.onRollback.emplace_back([this, flight] { undone_.push_back(flight); });
    handOver(flight.key, std::move(task));
    return;
  }
  context_.turn.afterCommit.emplace_back([this, key = flight.key, task = std::move(task), segmented]() mutable {
    if (flights_.find(key) == nullptr) return;  // Its own turn cancelled it.
    if (context_.capabilities.needsBodyFile) {
      startFromFile(key, std::move(task), segmented);
    } else {
      handOver(key, std::move(task));
    }
  });
}

bool Handoff::reclaim(Flight flight, const Record& record) {
  const auto purposeOf = [](const Flight& of) {
    return std::tie(of.key.seq, of.key.generation, of.key.step, of.credentials, of.exchange);
  };
  const auto same = std::ranges::find(undone_, purposeOf(flight), purposeOf);
  if (same == undone_.end()) return false;
  flight.key = same->key;
  undone_.erase(same);
  context_.turn.onRollback.emplace_back([this, flight] { undone_.push_back(flight); });
  flights_.add(flight, record);
  return true;
}

void Handoff::cancelUndone() {
  for (const Flight& flight : std::exchange(undone_, {})) transport_.cancel(flight.key.str());
}

void Handoff::startFromFile(const TaskKey& key, Task task, const std::shared_ptr<const SegmentedBody>& body) {
  // The queue's own copy cannot change, so it is sent from where it lies.
  const FileRange* whole = body->wholeFile();
  const bool inPlace = whole != nullptr && !whole->modifiedNs;
  task.bodyFile = inPlace ? whole->path : context_.folder.tasks() + '/' + key.requestId;

  auto prepare = [this, body, inPlace, path = task.bodyFile] {
    if (inPlace) {
      body->verify();
      return;
    }
    context_.environment.disk.makeFolder(context_.folder.tasks());
    body->writeTo(path, context_.inbox.closing);
  };
  context_.inbox.offload(std::move(prepare), [this, key, task = std::move(task)](const std::optional<Error>& error) {
    --preparing_;
    if (flights_.find(key) == nullptr) {
      removeFile(key.requestId);
    } else if (error) {
      const Failure failure = error->code() == ErrorCode::FileMissing ? Failure::FileGone : Failure::Local;
      events_.finished(task.key, {.failure = failure, .message = error->what()});
    } else {
      handOver(key, task);
    }
  });
  ++preparing_;
}

void Handoff::handOver(const TaskKey& key, Task task) {
  flights_.find(key)->firstList = lastList_ + 1;
  transport_.start(std::move(task));
}

void Handoff::askForWantedList() {
  if (!listWanted_ || listAsked_ || context_.inbox.closing) return;
  context_.turn.afterCommit.emplace_back([this] {
    listWanted_ = false;
    listAsked_ = true;
    ++lastList_;
    transport_.list();
  });
}

void Handoff::cancel(const TaskKey& key) {
  context_.turn.afterCommit.emplace_back([this, key] { transport_.cancel(key.str()); });
  ended(key);
}

void Handoff::ended(const TaskKey& key) {
  if (context_.capabilities.needsBodyFile) {
    context_.turn.afterCommit.emplace_back([this, name = key.requestId] { removeFile(name); });
  }
  flights_.remove(key);
}

void Handoff::adopt(const HeldTask& task) {
  const auto key = TaskKey::parse(task.key);
  Flight* flight = key ? flights_.find(*key) : nullptr;
  if (flight != nullptr && task.bytesSent > flight->bytesSent) flights_.setBytesSent(*flight, task.bytesSent);
  context_.turn.afterCommit.emplace_back([this, task] { transport_.adopt(task); });
}

void Handoff::discard(const HeldTask& task) {
  context_.turn.afterCommit.emplace_back([this, task] { transport_.discard(task); });
}

void Handoff::sweep() {
  context_.turn.afterCommit.emplace_back([this] {
    Disk& disk = context_.environment.disk;
    if (!disk.info(context_.folder.tasks())) return;
    std::set<std::string> needed;
    for (const Flight& flight : flights_.all()) needed.insert(flight.key.requestId);
    for (const std::string& name : disk.list(context_.folder.tasks())) {
      if (!needed.contains(name)) removeFile(name);
    }
  });
}

void Handoff::removeFile(const std::string& name) noexcept {
  try {
    if (!name.empty() && name.find('/') == std::string::npos) {
      context_.environment.disk.remove(context_.folder.tasks() + '/' + name);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next start sweeps it.
  }
}

}  // namespace outbox
