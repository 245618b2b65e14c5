#pragma once

#include <optional>
#include <string>
#include <vector>

#include "outbox/options.h"
#include "outbox/status.h"
#include "store/sqlite.h"

namespace outbox {

/// Unacknowledged results, in the order of their positions.
class Journal {
 public:
  explicit Journal(Database& database);

  void append(const Result& result, std::int64_t generation);
  /// Puts a generation's result behind all others, where readers meet it again.
  void repeat(const std::string& id, std::int64_t generation);

  /// Storing a delivery's count can rewrite the whole result, for which a full disk has no room.
  std::vector<Result> read(const ResultFilter& filter, bool storesCounts = true);
  std::optional<std::int64_t> positionOf(const std::string& id, std::int64_t generation);

  struct Source {
    std::string id;
    std::int64_t generation;
  };
  /// Unset if there is no such result.
  std::optional<Source> erase(const std::string& eventId);
  void eraseOfId(const std::string& id);
  void eraseOfKeys(const Keys& keys);

 private:
  Database& database_;
  /// Only grows while the store is open, so a reader's cursor never hides a new result.
  std::int64_t lastPosition_;
};

}  // namespace outbox
