#pragma once

#include <functional>
#include <optional>

#include "queue/launcher.h"
#include "queue/ledger.h"

namespace outbox {

/// Decides which requests go now.
class Dispatcher {
 public:
  Dispatcher(Context& context, Flights& flights, ReadyIndex& ready, Ledger& ledger, Launcher& launcher)
      : context_(context), flights_(flights), ready_(ready), ledger_(ledger), launcher_(launcher) {}

  /// Ends the requests whose deadline has passed, but for those with tasks that `may` spares. True if none is left.
  bool expire(const std::function<bool(const Record&)>& may);
  /// The last step of a turn. Unless `sending`, it only queues again what has no task left.
  void dispatch(bool sending);
  /// With a transport that starts tasks later: looks for the missing tasks of all that wait or run.
  void reviewAll();

  /// What can move, and when the passing of time alone will next let something go.
  struct Forecast {
    Outlook outlook;
    std::optional<Time> wakeAt;
  };
  Forecast forecast(bool sending);

 private:
  void endDueWaits();
  void supplyTasks(Record& record, bool sending);
  void start(Record& record);
  void launchAndSave(Record& record);
  std::optional<std::int64_t> pick();
  [[nodiscard]] const ReadyIndex::Head* firstThatMayGo(const ReadyIndex::Heads& heads) const;
  [[nodiscard]] bool awaitsProbe(const std::string& origin) const;
  [[nodiscard]] bool hasSlot(const Group& group) const;

  Context& context_;
  Flights& flights_;
  ReadyIndex& ready_;
  Ledger& ledger_;
  Launcher& launcher_;
};

/// Keeps the earlier of the two in `time`.
inline void keepEarlier(std::optional<Time>& time, std::optional<Time> other) {
  if (other && (!time || *other < *time)) time = other;
}

}  // namespace outbox
