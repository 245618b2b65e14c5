#pragma once

#include <string>

#include "legacy/v9_scan.h"
#include "queue/ledger.h"

namespace outbox {

/// Turns what version 9 left into read-only rows. The rows are committed first; then each blob is moved under
/// its row, and only then are version 9's files removed. So whatever a crash cuts short is still there for the
/// next import, which finishes it.
class V9Import {
 public:
  V9Import(Context& context, Ledger& ledger) : context_(context), ledger_(ledger) {}

  /// In a durable turn. With `required`, a folder of neither layout is refused.
  void run(const std::string& directory, bool required, const Answer<ImportReport>& answer);

 private:
  void insert(const std::string& id, const v9::Remains& remains);
  bool cameFrom(const Record& record, const v9::Remains& remains);
  void takeFiles(const std::string& id, const v9::Remains& remains);

  Context& context_;
  Ledger& ledger_;
};

}  // namespace outbox
