#pragma once

#include <vector>

#include "outbox/request.h"
#include "outbox/status.h"

namespace outbox {

/// What an enqueue does to a stored request with its id.
enum class SameId {
  Update,     ///< It takes the new headers, vars and deadline.
  RunAgain,   ///< The same in a new generation, with accepted parts kept.
  Redeliver,  ///< Its result is delivered again.
  Replace,
  RefuseRunning,
};

SameId onSameId(State stored, bool sameBody);

/// Whether their URLs and ranges agree.
bool sameParts(const std::vector<Part>& a, const std::vector<Part>& b);

/// Whether method, URL, form and parts agree. Files and `data` are compared by the caller.
bool sameTarget(const Request& stored, const std::vector<Part>& storedParts, const Request& given,
                const std::vector<Part>& givenParts);

}  // namespace outbox
