#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "outbox/options.h"
#include "rules/record.h"
#include "store/sqlite.h"

namespace outbox {

/// Records, and the indexed questions that the queue asks of them.
class RequestTable {
 public:
  explicit RequestTable(Database& database);

  std::optional<Record> load(std::int64_t seq);
  std::optional<Record> find(const std::string& id);
  /// A seq after all others, for a record that may be written later than they are.
  std::int64_t reserveSeq() { return ++lastSeq_; }
  /// A new record with no seq gets one.
  void write(Record& record);
  void erase(std::int64_t seq);

  /// The next records after `seq` that pass the filter, whose limit counts.
  std::vector<Record> page(std::int64_t seq, const RowFilter& filter);
  /// Visits the records of these keys, oldest first. `visit` may change or erase them.
  void each(const Keys& keys, const std::function<void(Record&)>& visit);

  /// The groups that have a ready record, at a cost that does not grow with their size.
  std::vector<Group> readyGroups();
  std::optional<std::int64_t> oldestReady(const Group& group);

  /// The earliest end of a wait, for each WifiRule.
  std::array<std::optional<Time>, 3> nextWaitEnds();
  std::vector<std::int64_t> waitsEndedBy(Time time, int limit);
  std::optional<Time> nextDeadline();
  std::vector<std::int64_t> expiredBy(Time time, int limit);

  /// Whether a request is at the head of the lane.
  bool laneTaken(const std::string& lane);
  std::optional<std::int64_t> nextInLane(const std::string& lane);

  /// The folders that no record names.
  std::vector<std::string> orphansAmong(std::vector<std::string> folders);

 private:
  /// Takes it for damage if `sql` gives no row.
  template <class... Arguments>
  void confirm(const char* sql, const Arguments&... arguments);
  bool anyWaits();

  Database& database_;
  /// Read outside any transaction, as one that has erased rows may roll back.
  std::int64_t lastSeq_;
};

}  // namespace outbox
