#pragma once

#include <vector>

#include "store/request_table.h"

namespace outbox {

/// Finds the records that are Record::ready, by route. Only the search for the newest retry reads a whole route.
class ReadyRows {
 public:
  ReadyRows(Database& database, RequestTable& requests) : database_(database), requests_(requests) {}

  std::vector<Route> routes();
  /// The oldest. Of retries, the oldest of those that have failed least.
  std::optional<std::int64_t> first(const Route& route);
  /// A small one near `position`: from 0 for the oldest to 1 for the newest. Below 1, of those that have failed least.
  std::optional<std::int64_t> smallNear(const Route& route, double position);

 private:
  struct First {
    std::int64_t seq = 0;
    int setbacks = 0;
  };
  std::optional<First> findFirst(const Route& route);
  void confirm(std::int64_t seq, const Route& route);

  Database& database_;
  RequestTable& requests_;
};

}  // namespace outbox
