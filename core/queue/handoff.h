#pragma once

#include <memory>

#include "queue/flights.h"

namespace outbox {

/// Passes tasks to the transport once that is safe, and keeps their body files if it needs them.
class Handoff {
 public:
  Handoff(Context& context, Flights& flights, Transport& transport, TransportEvents& events)
      : context_(context), flights_(flights), transport_(transport), events_(events) {}

  void start(Flight flight, const Record& record, Task task, std::vector<Segment> body);
  /// A task that left before its turn failed stays on its way, so that the turn's second try need not send it again.
  /// After that try, this ends those that it did not take back.
  void cancelUndone();
  /// The task's outcome is no longer expected.
  void cancel(const TaskKey& key);
  /// The task's outcome has come.
  void ended(const TaskKey& key);

  /// What the queue has heard of a task may be old, as the system goes on while the app is suspended. So before
  /// a task is replaced or given up, the system is asked what it holds.
  void wantList() { listWanted_ = context_.capabilities.outlivesProcess; }
  /// Once in each turn.
  void askForWantedList();
  void listCame() { listAsked_ = false; }
  [[nodiscard]] bool listing() const { return listWanted_ || listAsked_; }
  /// Whether the transport had the task when it was last asked for a list.
  [[nodiscard]] bool listable(const Flight& flight) const { return flight.firstList && *flight.firstList <= lastList_; }

  void adopt(const HeldTask& task);
  void discard(const HeldTask& task);
  /// Removes the body files of tasks that are gone.
  void sweep();

  /// A body file is still being written.
  [[nodiscard]] bool preparing() const { return preparing_ > 0; }

 private:
  bool reclaim(Flight flight, const Record& record);
  void startFromFile(const TaskKey& key, Task task, const std::shared_ptr<const SegmentedBody>& body);
  void handOver(const TaskKey& key, Task task);
  void removeFile(const std::string& name) noexcept;

  Context& context_;
  Flights& flights_;
  Transport& transport_;
  TransportEvents& events_;
  std::vector<Flight> undone_;
  int preparing_ = 0;
  int lastList_ = 0;
  bool listWanted_ = false;
  bool listAsked_ = context_.capabilities.outlivesProcess;  ///< The first comes by itself.
};

}  // namespace outbox
