#pragma once

#include <memory>

#include "queue/flights.h"

namespace outbox {

/// Passes tasks to the transport once their turn has committed, and keeps their body files if it needs them.
class Handoff {
 public:
  Handoff(Context& context, Flights& flights, Transport& transport, TransportEvents& events)
      : context_(context), flights_(flights), transport_(transport), events_(events) {}

  void start(const Flight& flight, const Record& record, Task task, std::vector<Segment> body);
  /// The task's outcome is no longer expected.
  void cancel(const TaskKey& key);
  /// The task's outcome has come.
  void ended(const TaskKey& key);

  void adopt(const HeldTask& task);
  void discard(const HeldTask& task);
  /// Removes the body files of tasks that are gone.
  void sweep();

  /// A body file is still being written.
  [[nodiscard]] bool preparing() const { return preparing_ > 0; }

 private:
  void startFromFile(const TaskKey& key, Task task, const std::shared_ptr<const SegmentedBody>& body);
  void removeFile(const std::string& name) noexcept;

  Context& context_;
  Flights& flights_;
  Transport& transport_;
  TransportEvents& events_;
  int preparing_ = 0;
};

}  // namespace outbox
