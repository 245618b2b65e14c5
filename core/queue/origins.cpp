#include "queue/origins.h"

#include "rules/backoff.h"

namespace outbox {

void Origins::set(const std::string& origin, const OriginTrouble& trouble) {
  if (trouble.failures == 0 && trouble.notBefore <= context_.turn.now) {
    context_.editConditions().origins.erase(origin);
    context_.store.settings.eraseOrigin(origin);
  } else {
    context_.editConditions().origins[origin] = trouble;
    context_.store.settings.writeOrigin(origin, trouble);
  }
}

std::vector<std::string> Origins::troubled() const {
  std::vector<std::string> origins;
  for (const auto& [origin, trouble] : context_.conditions().origins) origins.push_back(origin);
  return origins;
}

void Origins::unreachable(const std::string& origin, const RetryPolicy& policy) {
  OriginTrouble trouble = context_.conditions().trouble(origin);
  // Requests that set out together fail together, and count once.
  if (trouble.probeAt > context_.turn.now) return;
  trouble.probeAt = context_.turn.now + probeWait(policy, ++trouble.failures, context_.environment.random.fraction());
  set(origin, trouble);
}

void Origins::reached(const std::string& origin) {
  if (!context_.conditions().origins.contains(origin)) return;
  const OriginTrouble trouble = context_.conditions().trouble(origin);
  if (trouble.failures > 0 || trouble.notBefore <= context_.turn.now) set(origin, {trouble.notBefore, 0, Time()});
}

void Origins::holdUntil(const std::string& origin, Time time) {
  OriginTrouble trouble = context_.conditions().trouble(origin);
  if (time <= std::max(trouble.notBefore, context_.turn.now)) return;
  trouble.notBefore = time;
  set(origin, trouble);
}

void Origins::probeWithin(const std::string& origin, Duration wait) {
  OriginTrouble trouble = context_.conditions().trouble(origin);
  if (trouble.probeAt <= context_.turn.now + wait) return;
  trouble.probeAt = context_.turn.now + wait;
  set(origin, trouble);
}

void Origins::release(const std::string& origin) {
  if (context_.conditions().opensAt(origin) > context_.turn.now)
    set(origin, {Time(), context_.conditions().trouble(origin).failures, Time()});
}

void Origins::probeAllNow() {
  for (const std::string& origin : troubled()) probeWithin(origin, Duration::zero());
}

void Origins::keepOnly(const std::set<std::string>& awaited) {
  for (const std::string& origin : troubled()) {
    if (!awaited.contains(origin)) reached(origin);
  }
}

void Origins::forgetAll() {
  for (const std::string& origin : troubled()) set(origin, {});
}

}  // namespace outbox
