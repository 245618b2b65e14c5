#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace outbox {

/// Names one exchange. A system that outlives the process keeps its text, so the format is a stored one.
struct TaskKey {
  std::int64_t seq = 0;
  std::int64_t generation = 0;
  int step = 0;           ///< The upload protocol's number for it.
  std::string requestId;  ///< Its X-Request-Id, which sets it apart from other attempts at the step.

  [[nodiscard]] std::string str() const;
  /// Unset for text that the queue did not make.
  static std::optional<TaskKey> parse(std::string_view text);
  bool operator==(const TaskKey&) const = default;
};

}  // namespace outbox
