#pragma once

#include <set>
#include <string>
#include <utility>

#include "queue/launcher.h"
#include "queue/ledger.h"
#include "queue/origins.h"

namespace outbox {

/// Takes in what the transport reports.
class Settler {
 public:
  Settler(Context& context, Flights& flights, Handoff& handoff, Ledger& ledger, Launcher& launcher, Origins& origins)
      : context_(context),
        flights_(flights),
        handoff_(handoff),
        ledger_(ledger),
        launcher_(launcher),
        origins_(origins) {}

  void progressed(const std::string& key, std::int64_t bytesSent);
  void finished(const std::string& key, const Outcome& outcome);

 private:
  /// One outcome, with all that is known of it.
  struct Case {
    Record& record;
    const Content& content;
    Upload& upload;
    const Flight& flight;
    const Outcome& outcome;
    Exchange exchange;
    Verdict verdict;
    std::string origin;
  };

  void settle(Record& record, const Flight& flight, const Outcome& outcome);
  void settleLate(Record& record, const TaskKey& key, const Outcome& outcome);
  bool endedBeforeItsTime(const Flight& flight, const Outcome& outcome);
  void carryOn(Record& record, Upload& upload, const Response& response);
  void follow(const Case& of);
  void park(const Case& of);
  void retry(const Case& of);
  void announce(const Case& of);

  Context& context_;
  Flights& flights_;
  Handoff& handoff_;
  Ledger& ledger_;
  Launcher& launcher_;
  Origins& origins_;
  /// Requests and steps whose delayed task ended early and was made again.
  std::set<std::pair<std::int64_t, int>> remade_;
};

}  // namespace outbox
