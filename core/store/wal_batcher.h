#pragma once

#include <memory>

struct sqlite3_file;

namespace outbox {

/// Joins the WAL frames of a commit into one write. SQLite makes two system calls for each page, and those cost more
/// than the rest of a small commit.
///
/// The write that completes the commit's last frame is never held back. So SQLite learns of a failure, and the bytes
/// are in the file, before it flushes them or shows the commit to a reader.
class WalBatcher {
 public:
  /// Destroy this after the connection.
  WalBatcher(sqlite3_file& wal, int pageBytes);
  WalBatcher(const WalBatcher&) = delete;
  WalBatcher& operator=(const WalBatcher&) = delete;
  ~WalBatcher();

  /// Writes are held back only between these two, which stand around a COMMIT. A failure anywhere else might leave
  /// the transaction open, with frames that SQLite takes for written.
  void begin();
  void end();

 private:
  struct Methods;
  std::unique_ptr<Methods> methods_;
};

}  // namespace outbox
