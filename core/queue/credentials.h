#pragma once

#include <set>
#include <string>
#include <vector>

#include "queue/ledger.h"

namespace outbox {

/// The calls that give stored requests new headers and URLs, already checked. outbox/queue.h describes them.
class Credentials {
 public:
  Credentials(Context& context, Ledger& ledger) : context_(context), ledger_(ledger) {}

  std::int64_t updateHeaders(const Headers& patch, const HeaderScope& scope);
  std::vector<std::string> origins(const Keys& keys);
  void updateUrls(const std::string& id, const UrlUpdate& update);

 private:
  std::set<std::string> originsOf(const Record& record);
  void patchHeaders(const Record& record, const Headers& patch, const std::optional<std::string>& only);
  void renewed(Record& record);

  Context& context_;
  Ledger& ledger_;
};

}  // namespace outbox
