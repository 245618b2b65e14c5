#pragma once

#include <memory>
#include <optional>

#include "queue/handoff.h"
#include "upload/upload.h"

namespace outbox {

/// Turns the steps of a request into tasks. Its calls may throw DamagedRow.
class Launcher {
 public:
  Launcher(Context& context, Flights& flights, Handoff& handoff)
      : context_(context), flights_(flights), handoff_(handoff) {}

  std::unique_ptr<Upload> uploadOf(Record& record, const Content& content);

  /// Makes the tasks that are due; for a queued record, to start when its wait ends. False if all is sent
  /// and accepted already. The caller saves the record.
  bool launch(Record& record);

  /// Sends a step again, to where a redirect points.
  void follow(Record& record, const Content& content, int step, const Exchange& to);

 private:
  void makeTask(const Record& record, const Request& request, int number, Step step, const Exchange& exchange);
  [[nodiscard]] Window windowOf(const Record& record) const;

  Context& context_;
  Flights& flights_;
  Handoff& handoff_;
};

}  // namespace outbox
