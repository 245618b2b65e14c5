#include "queue/board.h"

#include <algorithm>

#include "store/content_table.h"
#include "store/request_table.h"
#include "store/salvage.h"

namespace outbox {

void Board::eachRow(RowFilter filter, Time now, const std::function<void(Row)>& visit) {
  constexpr std::int64_t kPage = 64;
  const std::vector<State> states = filter.states;
  const auto asked = [&](State state) { return states.empty() || std::ranges::find(states, state) != states.end(); };
  std::int64_t left = filter.limit.value_or(INT64_MAX);
  for (std::int64_t after = 0; left > 0;) {
    filter.limit = std::min(left, kPage);
    std::vector<Row> rows = page(after, filter, now);
    if (rows.empty()) return;
    for (Row& row : rows) {
      if (!asked(row.state)) continue;
      --left;
      visit(std::move(row));
    }
  }
}

std::vector<Row> Board::page(std::int64_t& after, const RowFilter& filter, Time now) {
  const std::scoped_lock reading(readerMutex_);
  if (!reader_) {
    auto reader = connectTo(folder_);
    reader->execute("PRAGMA query_only = ON; PRAGMA cache_size = -512");
    reader_ = std::move(reader);
  }
  std::vector<Record> records;
  std::vector<JsonText> vars;
  try {
    reader_->run("BEGIN");
    records = RequestTable(*reader_).page(after, filter);
    for (const Record& record : records) vars.push_back(ContentTable(*reader_).vars(record.seq));
    reader_->run("COMMIT");
  } catch (...) {
    reader_->rollBack();
    throw;
  }

  std::vector<Row> rows;
  const std::scoped_lock posted(postedMutex_);
  for (Record& record : records) {
    if (const auto earlier = hidden_.find(record.seq); earlier != hidden_.end() && !record.live()) {
      record.state = earlier->second;
    }
    const auto bytes = inFlightBytes_.find(record.seq);
    rows.push_back(conditions_->rowOf(record, std::move(vars[rows.size()]),
                                      bytes == inFlightBytes_.end() ? 0 : bytes->second, now));
    after = record.seq;
  }
  return rows;
}

void Board::setConditions(std::shared_ptr<const Conditions> conditions) {
  const std::scoped_lock lock(postedMutex_);
  conditions_ = std::move(conditions);
}

void Board::setInFlightBytes(std::int64_t seq, std::int64_t bytes) {
  const std::scoped_lock lock(postedMutex_);
  if (bytes == 0) {
    inFlightBytes_.erase(seq);
  } else {
    inFlightBytes_[seq] = bytes;
  }
}

void Board::hideResult(std::int64_t seq, State earlier) {
  const std::scoped_lock lock(postedMutex_);
  hidden_[seq] = earlier;
}

void Board::flushed() {
  const std::scoped_lock lock(postedMutex_);
  hidden_.clear();
}

}  // namespace outbox
