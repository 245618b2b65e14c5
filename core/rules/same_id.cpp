#include "rules/same_id.h"

#include <algorithm>

namespace outbox {

SameId onSameId(State stored, bool sameBody) {
  if (!sameBody) return stored == State::Running ? SameId::RefuseRunning : SameId::Replace;
  if (stored == State::Completed) return SameId::Redeliver;
  return stored == State::Error || stored == State::Cancelled ? SameId::RunAgain : SameId::Update;
}

bool sameTarget(const Request& stored, const std::vector<Part>& storedParts, const Request& given,
                const std::vector<Part>& givenParts) {
  const auto samePart = [](const Part& a, const Part& b) { return a.url == b.url && a.range == b.range; };
  return stored.method == given.method && stored.url == given.url && stored.form == given.form &&
         stored.tus.has_value() == given.tus.has_value() && std::ranges::equal(storedParts, givenParts, samePart);
}

}  // namespace outbox
