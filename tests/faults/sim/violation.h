#pragma once

#include <algorithm>
#include <stdexcept>

#include "outbox/status.h"

namespace outbox::sim {

/// A promise was broken.
class Violation : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const std::string& id, const char* otherwise) {
  if (!holds) throw Violation(id + ": " + otherwise);
}

inline bool isLive(State state) { return state < State::Completed; }

/// Unset if there is no such row.
inline std::optional<State> stateOf(const std::string& id, const std::vector<Row>& rows) {
  const auto row = std::ranges::find(rows, id, &Row::id);
  return row == rows.end() ? std::nullopt : std::optional(row->state);
}

}  // namespace outbox::sim
