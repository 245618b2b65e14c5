#pragma once

#include <map>
#include <string>
#include <vector>

#include "queue/ledger.h"

namespace outbox {

/// Hands out results to those who wait for one, and takes their acknowledgements.
class Delivery {
 public:
  Delivery(Context& context, Ledger& ledger);

  void wait(const std::string& id, const Answer<Result>& answer);
  void acknowledge(const std::vector<std::string>& eventIds);
  /// At the close.
  void dropWaiters() { waiters_.clear(); }

 private:
  /// False if the request is still live.
  bool answer(const std::string& id, const Answer<Result>& answer);
  void ended(const std::string& id);

  Context& context_;
  Ledger& ledger_;
  std::map<std::string, std::vector<Answer<Result>>> waiters_;
};

}  // namespace outbox
