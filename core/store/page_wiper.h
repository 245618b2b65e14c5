#pragma once

#include <memory>

struct sqlite3;

namespace outbox {

/// Zeroes the unused middle of each b-tree page on its way from the WAL into the database file.
///
/// `secure_delete` zeroes a row where it stands. But when SQLite rebuilds a page it leaves the old places of the
/// rows that moved as they were, so about one token in 600 would outlive its request. VACUUM removes such copies
/// too, at a cost that grows with the queue.
class PageWiper {
 public:
  /// The database must have no auto-vacuum, and at most kMaxPages. Destroy this after the connection.
  explicit PageWiper(sqlite3* connection);
  PageWiper(const PageWiper&) = delete;
  PageWiper& operator=(const PageWiper&) = delete;
  ~PageWiper();

  /// Any other kind of page begins with a page number. Up to here, its first byte is no b-tree page's type.
  static constexpr int kMaxPages = (1 << 25) - 1;

 private:
  struct Methods;
  std::unique_ptr<Methods> methods_;
};

}  // namespace outbox
