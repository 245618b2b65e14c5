#include "rules/same_id.h"

#include <algorithm>

namespace outbox {

SameId onSameId(State stored, bool sameBody) {
  if (!sameBody) return stored == State::Running ? SameId::RefuseRunning : SameId::Replace;
  if (stored == State::Completed) return SameId::Redeliver;
  return stored == State::Error || stored == State::Cancelled ? SameId::RunAgain : SameId::Update;
}

bool sameParts(const std::vector<Part>& a, const std::vector<Part>& b) {
  return std::ranges::equal(a, b, [](const Part& x, const Part& y) { return x.url == y.url && x.range == y.range; });
}

bool sameTarget(const Request& stored, const std::vector<Part>& storedParts, const Request& given,
                const std::vector<Part>& givenParts) {
  return stored.method == given.method && stored.url == given.url && stored.form == given.form &&
         stored.tus.has_value() == given.tus.has_value() && stored.complete.has_value() == given.complete.has_value() &&
         sameParts(storedParts, givenParts);
}

}  // namespace outbox
