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
  /// It remembers up to `remembered` records that it has read or written, which only the writing connection may.
  explicit RequestTable(Database& database, std::size_t remembered = 0);
  /// The transaction was rolled back.
  void invalidate();

  std::optional<Record> load(std::int64_t seq);
  std::optional<Record> find(const std::string& id);
  /// A seq after all others, for a record that may be written later than they are.
  std::int64_t reserveSeq() { return ++lastSeq_; }
  /// Whether a new record goes into the index of keys and the whole queue's totals. The first few records of a queue do
  /// not, nor do those of format 1: reading through them is quick, and a queue that stays short then writes neither.
  /// Those that are not listed all come before those that are.
  bool listsNew(std::int64_t seq);
  int shortQueue = 0;  ///< How many those few are.
  void write(const Record& record, bool isNew);
  void erase(std::int64_t seq);

  struct Scan {
    std::optional<std::string> key{};
    unsigned states = 0;  ///< A bit for each. 0 stands for all.
    bool onlyUnlisted = false;
  };
  /// Reads through the records after the seq. RowPager finds few among many sooner.
  std::vector<Record> scan(std::int64_t after, std::int64_t limit, const Scan& wanted);

  /// The earliest end of a wait, for each WifiRule.
  std::array<std::optional<Time>, 3> nextWaitEnds();
  std::vector<std::int64_t> waitsEndedBy(Time time, int limit);
  /// In steady time.
  std::optional<Time> nextDeadline(const Now& now);
  std::vector<std::int64_t> expiredBy(const Now& now, int limit);
  /// Up to `limit` for each WifiRule.
  std::vector<std::int64_t> earliestWaits(int limit);
  std::vector<std::int64_t> running();
  std::vector<std::int64_t> failedAndFollowed();
  std::vector<std::int64_t> parkedOf(const std::string& credential, std::int64_t after, int limit);

  /// Whether a request is at the head of the lane.
  bool laneTaken(const std::string& lane);
  std::optional<std::int64_t> nextInLane(const std::string& lane, std::int64_t after = 0);

  /// The folders that no record names.
  std::vector<std::string> orphansAmong(std::vector<std::string> folders);

 private:
  /// Takes it for damage if `sql` gives no row.
  template <class... Arguments>
  void confirm(const char* sql, const Arguments&... arguments);
  bool anyWaits();
  /// Null unless it is remembered.
  Record* known(std::int64_t seq);
  void remember(const Record& record);
  /// False, and writes nothing, if more has changed than a start or a success changes.
  bool writeProgress(const Record& record);
  void writeWhole(const Record& record, bool isNew);

  Database& database_;
  std::vector<Record> recent_;  ///< Each at its seq modulo the size. A place whose seq is 0 is empty.
  /// Read outside any transaction, as one that has erased rows may roll back.
  std::int64_t lastSeq_;
};

}  // namespace outbox
