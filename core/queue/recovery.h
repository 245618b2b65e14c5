#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "queue/dispatcher.h"
#include "queue/origins.h"
#include "rules/relaunch.h"

namespace outbox {

/// Takes up what an earlier process left: its tasks, and its files that no row names. Whenever the system
/// lists its tasks again, the same rules repair what it has lost and replace what is out of date.
class Recovery {
 public:
  Recovery(Context& context, Flights& flights, Handoff& handoff, Ledger& ledger, Dispatcher& dispatcher)
      : context_(context), flights_(flights), handoff_(handoff), ledger_(ledger), dispatcher_(dispatcher) {}

  /// In the first turn.
  void begin();
  /// The transport has listed the tasks that the system holds.
  void match(const std::vector<HeldTask>& held);
  /// In every turn: gives up on missing tasks whose time is over.
  void advance();
  void setForeground(bool foreground);
  /// For a request that is past its deadline. False while its result may be on its way.
  bool mayExpire(const Record& record);

  /// No task may be made before this.
  [[nodiscard]] bool matched() const { return state_.matched; }
  /// No list and no missing outcome is awaited.
  [[nodiscard]] bool done() const { return state_.matched && !state_.awaitUntil && !handoff_.listing(); }
  [[nodiscard]] std::optional<Time> wakeAt() const { return state_.awaitUntil; }

 private:
  struct Progress {
    bool matched = false;
    Time listedAt;
    std::set<std::string> awaited;
    std::optional<Time> awaitUntil;
  };

  Progress& edit();
  CommittedKey describe(const Flight& flight);
  void abandon(const TaskKey& key);
  void sweepBodies();

  Context& context_;
  Flights& flights_;
  Handoff& handoff_;
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  Progress state_;
};

}  // namespace outbox
