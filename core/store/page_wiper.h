#pragma once

#include <memory>

struct sqlite3_file;

namespace outbox {

/// Zeroes the unused middle of each b-tree page on its way from the WAL into the database file.
///
/// `secure_delete` zeroes a row where it stands. But when SQLite rebuilds a page it leaves the old places of the
/// rows that moved as they were, so about one token in 600 would outlive its request. VACUUM removes such copies
/// too, at a cost that grows with the queue.
class PageWiper {
 public:
  /// The database must have at most kMaxPages. Destroy this after the connection.
  explicit PageWiper(sqlite3_file& file);
  PageWiper(const PageWiper&) = delete;
  PageWiper& operator=(const PageWiper&) = delete;
  ~PageWiper();

  /// With a size of 0 it wipes nothing.
  void setLayout(int pageBytes, bool autoVacuum);

  /// Any other kind of page begins with a page number. Up to here, its first byte is no b-tree page's type.
  static constexpr int kMaxPages = (1 << 25) - 1;

 private:
  struct Methods;
  std::unique_ptr<Methods> methods_;
};

}  // namespace outbox
