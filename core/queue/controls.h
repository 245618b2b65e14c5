#pragma once

#include <string>
#include <vector>

#include "queue/ledger.h"
#include "queue/origins.h"

namespace outbox {

/// The calls that stop and start stored requests. outbox/queue.h says what each does.
class Controls {
 public:
  Controls(Context& context, Flights& flights, Ledger& ledger, Origins& origins)
      : context_(context), flights_(flights), ledger_(ledger), origins_(origins) {}

  void cancel(const std::string& id, CancelOptions options);
  std::int64_t cancelAll(const Keys& keys, CancelOptions options);
  void retry(const std::string& id);
  std::int64_t retryAll(const Keys& keys);
  /// The caller scrubs the store afterwards.
  void clear(const Keys& keys);

  Pauses setPaused(const Keys& keys, bool paused);
  void setWifiOnly(bool wifiOnly);
  void setNetwork(Network network);

 private:
  void cancel(Record& record, CancelOptions options);
  void retry(Record& record);
  void haltWhatTheNetworkForbids();

  Context& context_;
  Flights& flights_;
  Ledger& ledger_;
  Origins& origins_;
};

/// The stored request that a call names. Refuses an unknown id and a read-only row.
Record requireRecord(Context& context, const std::string& id);

}  // namespace outbox
