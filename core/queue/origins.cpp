#include "queue/origins.h"

#include "rules/backoff.h"

namespace outbox {

void Origins::set(const std::string& origin, const OriginTrouble& trouble) {
  context_.turn.onRollback.emplace_back(
      [this, origin, before = troubled_.find(origin)] { troubled_.set(origin, before); });
  ready_.originChanged(origin);
  if (trouble.failures == 0 && trouble.notBefore <= context_.turn.now) {
    troubled_.set(origin, std::nullopt);
    context_.store.settings.eraseOrigin(origin);
  } else {
    troubled_.set(origin, trouble);
    context_.store.settings.writeOrigin(origin, trouble);
  }
}

void Origins::unreachable(const std::string& origin, const RetryPolicy& policy) {
  OriginTrouble trouble = context_.conditions().trouble(origin);
  // Requests that set out together fail together, and count once.
  if (trouble.probeAt > context_.turn.now) return;
  trouble.probeAt = context_.turn.now + probeWait(policy, ++trouble.failures, context_.environment.random.fraction());
  set(origin, trouble);
}

void Origins::reached(const std::string& origin) {
  if (!troubled_.find(origin)) return;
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
  for (const std::string& origin : troubled_.names()) probeWithin(origin, Duration::zero());
}

void Origins::forgetUnawaited() {
  std::set<std::string> awaited;
  for (const ReadyIndex::Heads& heads : ready_.heads()) {
    for (const ReadyIndex::Head& head : heads) awaited.insert(head.group.origin);
  }
  for (const std::string& origin : troubled_.names()) {
    if (!awaited.contains(origin)) reached(origin);
  }
}

void Origins::forgetAll() {
  for (const std::string& origin : troubled_.names()) set(origin, {});
}

}  // namespace outbox
