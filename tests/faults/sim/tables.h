#pragma once

#include <optional>

#include "faults/sim/violation.h"

// What one call or outcome does to a row, when the queue is at rest before and after it and the disk is well. Each
// function throws Violation. A state is unset where there is no row.

namespace outbox::sim {

using Standing = std::optional<State>;

void requireEffectOfRetry(const std::string& id, Standing before, Standing after);
/// False if the enqueue must not have begun a generation.
bool requireEffectOfEnqueue(const std::string& id, Standing before, bool sameBody, bool stored, Standing after);

/// How a task stood to its request when its outcome came.
enum class Claim {
  Awaited,
  GivenUp,  ///< Of the present generation, but cancelled, reported before, or of an earlier process.
  Past,     ///< Of a generation that has its result.
};
/// For a request that is sent in one piece. `status` is 0 if there was no response.
void requireEffectOfOutcome(const std::string& id, Standing before, Claim claim, int status, Standing after);

}  // namespace outbox::sim
