#include "store/wal_batcher.h"

#include <sqlite3.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace outbox {

/// The file's own methods, but for three. The layout is that of section 4.1 of SQLite's file format.
struct WalBatcher::Methods : sqlite3_io_methods {
  static constexpr std::int64_t kWalHeaderBytes = 32;
  static constexpr std::int64_t kFrameHeaderBytes = 24;
  /// SQLite's VFS for Unix takes less than 128 KiB at a time.
  static constexpr std::size_t kMostHeldBytes = 60 << 10;

  Methods(const sqlite3_io_methods& original, int pageBytes)
      : sqlite3_io_methods(original), own(original), frameBytes(kFrameHeaderBytes + pageBytes) {
    xWrite = [](sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
      return of(file).write(file, {static_cast<const char*>(bytes), static_cast<std::size_t>(size)}, offset);
    };
    xRead = [](sqlite3_file* file, void* bytes, int size, sqlite3_int64 offset) {
      const int code = of(file).writeHeld(file);
      return code != SQLITE_OK ? code : of(file).own.xRead(file, bytes, size, offset);
    };
    xSync = [](sqlite3_file* file, int flags) {
      const int code = of(file).writeHeld(file);
      return code != SQLITE_OK ? code : of(file).own.xSync(file, flags);
    };
    held.reserve(kMostHeldBytes + static_cast<std::size_t>(2 * frameBytes));  // No exception may pass through SQLite.
  }

  static const Methods& of(sqlite3_file* file) { return *static_cast<const Methods*>(file->pMethods); }

  int write(sqlite3_file* file, std::string_view bytes, std::int64_t offset) const {
    const bool follows = !held.empty() && offset == heldAt + std::ssize(held);
    const std::int64_t inFrame = (offset - kWalHeaderBytes) % frameBytes;
    const bool isHeader = inFrame == 0 && std::ssize(bytes) == kFrameHeaderBytes;
    const bool isPage = follows && inFrame == kFrameHeaderBytes && inFrame + std::ssize(bytes) == frameBytes;
    // Only the last frame of a commit gives the database's size.
    if (isHeader) inLastFrame = bytes.substr(4, 4).find_first_not_of('\0') != std::string_view::npos;
    // SQLite may go back to correct the headers alone. No page then comes after the last, which follows no other.
    const bool joins = batching && (isPage || (isHeader && (follows || !inLastFrame)));
    if (const int code = joins && follows ? SQLITE_OK : writeHeld(file); code != SQLITE_OK) return code;
    if (!joins) return own.xWrite(file, bytes.data(), static_cast<int>(bytes.size()), offset);
    if (held.empty()) heldAt = offset;
    held += bytes;
    return isPage && (inLastFrame || held.size() >= kMostHeldBytes) ? writeHeld(file) : SQLITE_OK;
  }

  int writeHeld(sqlite3_file* file) const {
    const int code = held.empty() ? SQLITE_OK : own.xWrite(file, held.data(), static_cast<int>(held.size()), heldAt);
    held.clear();
    return code;
  }

  sqlite3_io_methods own;
  std::int64_t frameBytes;
  bool batching = false;
  // SQLite gives the methods back as constant.
  mutable std::string held;
  mutable std::int64_t heldAt = 0;
  mutable bool inLastFrame = false;
};

WalBatcher::WalBatcher(sqlite3_file& wal, int pageBytes)
    : methods_(std::make_unique<Methods>(*wal.pMethods, pageBytes)) {
  wal.pMethods = methods_.get();
}

WalBatcher::~WalBatcher() = default;

void WalBatcher::begin() { methods_->batching = true; }

void WalBatcher::end() {
  methods_->batching = false;
  methods_->held.clear();
}

}  // namespace outbox
