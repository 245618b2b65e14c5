#include "rules/task_key.h"

#include <array>
#include <limits>

#include "text/text.h"

namespace outbox {
namespace {
constexpr std::string_view kPrefix = "outbox:";
}

std::string TaskKey::str() const {
  return std::string(kPrefix) + std::to_string(seq) + ':' + std::to_string(generation) + ':' + std::to_string(step) +
         ':' + requestId;
}

std::optional<TaskKey> TaskKey::parse(std::string_view text) {
  if (!text.starts_with(kPrefix)) return std::nullopt;
  text.remove_prefix(kPrefix.size());
  std::array<std::int64_t, 3> numbers{};
  for (std::int64_t& number : numbers) {
    const auto colon = text.find(':');
    const auto digits = parseDigits(text.substr(0, colon));
    if (colon == std::string_view::npos || !digits) return std::nullopt;
    number = *digits;
    text.remove_prefix(colon + 1);
  }
  if (numbers[2] > std::numeric_limits<int>::max()) return std::nullopt;
  return TaskKey{numbers[0], numbers[1], static_cast<int>(numbers[2]), std::string(text)};
}

}  // namespace outbox
