#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "queue/context.h"
#include "rules/retry_table.h"

namespace outbox {

/// A task whose outcome the queue expects.
struct Flight : StoredTask {
  std::optional<Exchange> exchange;  ///< Unset for a task of an earlier process.
  std::int64_t bytesSent = 0;
  bool connected = false;
  Time madeAt;
  /// The number of the first of the system's lists that can show it. Unset until the transport has it.
  std::optional<int> firstList = 0;
};

/// The flights, by request. Each change is written to the store, and undone with the turn.
class Flights {
 public:
  struct OfRequest {
    std::vector<Flight> flights;
    Group group;
    bool large = false;
    Time lastProgressAt;
  };

  /// Takes up the tasks that the store holds.
  explicit Flights(Context& context);

  [[nodiscard]] const std::map<std::int64_t, OfRequest>& byRequest() const { return requests_; }
  [[nodiscard]] bool empty() const { return requests_.empty(); }
  [[nodiscard]] bool any(std::int64_t seq) const { return requests_.contains(seq); }
  [[nodiscard]] std::vector<std::int64_t> seqs() const;
  /// Copies, so that the caller may remove them as it goes.
  [[nodiscard]] std::vector<Flight> of(std::int64_t seq) const;
  [[nodiscard]] std::vector<Flight> all() const;
  [[nodiscard]] std::int64_t bytesSent(std::int64_t seq) const;
  Flight* find(const TaskKey& key);

  void add(const Flight& flight, const Record& record);
  void remove(const TaskKey& key);
  void markMissed(const TaskKey& key);
  void setBytesSent(Flight& flight, std::int64_t bytes);
  /// True at most ten times a second for a request.
  bool takeProgressTurn(std::int64_t seq);

 private:
  void undoWithTurn(std::int64_t seq);

  Context& context_;
  std::map<std::int64_t, OfRequest> requests_;
};

}  // namespace outbox
