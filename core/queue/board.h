#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "rules/conditions.h"
#include "store/folder.h"
#include "store/sqlite.h"

namespace outbox {

/// Gives rows to any thread without waiting for the engine: it reads the store through a connection of its
/// own, and the engine posts here what the store does not hold.
class Board {
 public:
  explicit Board(const Folder& folder) : folder_(folder) {}

  void eachRow(RowFilter filter, Time now, const std::function<void(Row)>& visit);

  void setConditions(std::shared_ptr<const Conditions> conditions);
  void setInFlightBytes(std::int64_t seq, std::int64_t bytes);
  /// Until flushed(), the row is shown in `earlier` state, not as settled.
  void hideResult(std::int64_t seq, State earlier);
  void flushed();

 private:
  std::vector<Row> page(std::int64_t& after, const RowFilter& filter, Time now);

  const Folder& folder_;
  std::mutex readerMutex_;
  std::unique_ptr<Database> reader_;

  std::mutex postedMutex_;
  std::shared_ptr<const Conditions> conditions_ = std::make_shared<Conditions>();
  std::unordered_map<std::int64_t, std::int64_t> inFlightBytes_;
  std::unordered_map<std::int64_t, State> hidden_;
};

}  // namespace outbox
