#pragma once

#include <functional>
#include <optional>
#include <set>

#include "queue/handoff.h"
#include "queue/ready_index.h"

namespace outbox {

/// Every change to a record goes through here, so that lanes, the ready index, tasks, the journal and the
/// events follow it.
class Ledger {
 public:
  Ledger(Context& context, Flights& flights, Handoff& handoff, ReadyIndex& ready)
      : context_(context), flights_(flights), handoff_(handoff), ready_(ready) {}

  /// `vars` are for a record whose content is not written yet.
  void save(Record& record, const JsonText* vars = nullptr);

  // These three end a live request with a result, and save it.
  void complete(Record& record, std::optional<Response> response);
  void fail(Record& record, RequestError error);
  void cancel(Record& record);

  /// Ends a request whose content cannot be read, and keeps its files.
  void setAside(Record& record, const DamagedRow& damage);

  /// Erases the row, its content and its files. Its results stay.
  void remove(const Record& record);
  /// Erases the row alone, for one that a new row with its id replaces.
  void retire(const Record& record);
  void removeFolderAfterCommit(const std::optional<std::string>& folder);

  // The caller saves after these.
  void beginGeneration(Record& record);
  /// It may go as soon as nothing but itself holds it: unparked, with no wait.
  void endWait(Record& record);

  void cancelTasks(std::int64_t seq, const std::function<bool(const Flight&)>& which = nullptr);
  /// Cancels the tasks that cannot have started, to be made anew as things stand now. Recovery judges the others by
  /// the system's next list.
  void remakeUnstartedTasks(std::int64_t seq);
  /// Stops the request's transfers with no result.
  void halt(std::int64_t seq);

  /// The dispatcher makes the tasks that these requests lack, at the end of the turn.
  void wantTasks(std::int64_t seq) { wantingTasks_.insert(seq); }
  std::set<std::int64_t> takeWantingTasks() { return std::exchange(wantingTasks_, {}); }

  void reportProgress(const Record& record);

  /// Called in the turn in which a request gets a result or is removed.
  std::function<void(const std::string& id)> onEnded;

 private:
  void settle(Record& record, State state, Result result);
  void advanceLane(const std::string& lane);

  Context& context_;
  Flights& flights_;
  Handoff& handoff_;
  ReadyIndex& ready_;
  std::set<std::int64_t> wantingTasks_;
};

}  // namespace outbox
