#include "queue/controls.h"

#include "text/refusal.h"
#include "text/text.h"

namespace outbox {

Record requireRecord(Context& context, const std::string& id) {
  auto record = context.store.requests.find(id);
  if (!record) refuse("id", "there is no request " + inQuotes(id));
  if (record->legacy()) refuse("id", inQuotes(id) + " is a read-only row of version 9; enqueue it again, or cancel it");
  return std::move(*record);
}

void Controls::cancel(Record& record, CancelOptions options) {
  if (record.live()) {
    ledger_.cancel(record);
  } else if (!options.keepCancelled || record.state != State::Cancelled || record.legacy()) {
    context_.store.journal.eraseOfId(record.id);
    ledger_.remove(record);
  }
}

void Controls::cancel(const std::string& id, CancelOptions options) {
  if (auto record = context_.store.requests.find(id)) cancel(*record, options);
}

std::int64_t Controls::cancelAll(const Keys& keys, CancelOptions options) {
  std::int64_t count = 0;
  context_.store.requests.each(keys, [&](Record& record) {
    cancel(record, options);
    ++count;
  });
  return count;
}

void Controls::retry(Record& record) {
  if (record.state == State::Running || record.state == State::Completed) return;
  if (record.live()) {
    ledger_.endWait(record);
  } else {
    if (record.expiresAt <= context_.turn.now) record.expiresAt = context_.turn.now + Defaults().lifetime;
    ledger_.beginGeneration(record);
  }
  ledger_.save(record);
  origins_.release(record.group.origin);
}

void Controls::retry(const std::string& id) {
  Record record = requireRecord(context_, id);
  retry(record);
}

std::int64_t Controls::retryAll(const Keys& keys) {
  std::int64_t count = 0;
  context_.store.requests.each(keys, [&](Record& record) {
    if (record.legacy()) return;
    if (record.state == State::Queued) origins_.release(record.group.origin);
    if (record.state != State::Error && (record.state != State::Queued || !record.nextAttemptAt)) return;
    retry(record);
    ++count;
  });
  return count;
}

void Controls::clear(const Keys& keys) {
  context_.store.journal.eraseOfKeys(keys);
  context_.store.requests.each(keys, [&](const Record& record) { ledger_.remove(record); });
  context_.store.settings.eraseWarnings();  // They name requests and files.
  if (!keys) origins_.forgetAll();
}

Pauses Controls::setPaused(const Keys& keys, bool paused) {
  Conditions& conditions = context_.editConditions();
  if (!keys) conditions.allPaused = paused;
  for (const std::string& key : keys.value_or(std::vector<std::string>())) {
    if (paused) {
      conditions.pausedKeys.insert(key);
    } else {
      conditions.pausedKeys.erase(key);
    }
  }
  context_.store.settings.writeSwitches(conditions);
  context_.store.requests.each(keys, [&](Record& record) {
    if (!record.live() || conditions.paused(record.key) == (record.state == State::Paused)) return;
    ledger_.cancelTasks(record.seq);
    record.state = conditions.restingState(record);
    ledger_.save(record);
  });
  return {conditions.allPaused, {conditions.pausedKeys.begin(), conditions.pausedKeys.end()}};
}

void Controls::setWifiOnly(bool wifiOnly) {
  if (context_.conditions().wifiOnly == wifiOnly) return;
  context_.editConditions().wifiOnly = wifiOnly;
  context_.store.settings.writeSwitches(context_.conditions());
  if (!context_.capabilities.startsLater) {
    haltWhatTheNetworkForbids();
    return;
  }
  // A task keeps the policy that it was made with.
  for (const std::int64_t seq : flights_.seqs()) {
    const auto record = context_.store.requests.load(seq);
    if (record && record->group.wifi == WifiRule::QueueSetting) ledger_.remakeUnstartedTasks(seq);
  }
}

void Controls::setNetwork(Network network) {
  context_.editConditions().network = network;
  if (network.online) origins_.probeAllNow();
  if (!context_.capabilities.startsLater) haltWhatTheNetworkForbids();
}

void Controls::haltWhatTheNetworkForbids() {
  for (const std::int64_t seq : flights_.seqs()) {
    const auto record = context_.store.requests.load(seq);
    if (record && !context_.conditions().networkAllows(record->group.wifi)) ledger_.halt(seq);
  }
}

}  // namespace outbox
