#include "store/layout.h"

#include <algorithm>

namespace outbox {
namespace {

constexpr int kPageBytes = 2048;

std::int64_t freeBytes(Database& database) {
  return database.first<std::int64_t>("PRAGMA freelist_count").value_or(0) * database.pageBytes();
}

/// False if the disk has no room for it.
bool fits(Database& database, const std::string& sql) try {
  database.execute(sql);
  return true;
} catch (const StoreError& error) {
  if (error.cause() != StoreError::Cause::Full) throw;
  emptyWal(database);
  return false;
}

}  // namespace

void chooseLayout(Database& database) {
  database.execute("PRAGMA page_size = " + std::to_string(kPageBytes) + "; PRAGMA auto_vacuum = INCREMENTAL");
}

bool hasChosenLayout(Database& database) { return database.pageBytes() == kPageBytes && shrinksInSteps(database); }

void changeLayout(Database& database) {
  database.execute("PRAGMA journal_mode = DELETE");
  database.stopWiping();
  chooseLayout(database);
  database.execute("VACUUM");
}

bool shrinksInSteps(Database& database) { return database.first<int>("PRAGMA auto_vacuum") == 2; }

bool isSparse(Database& database) {
  return freeBytes(database) > std::max<std::int64_t>(database.bytes() / 4, 128 << 10);
}

bool shrink(Database& database) {
  // VACUUM costs what is left, and holds that in memory. A step costs what it frees.
  constexpr std::int64_t kMostToRewrite = 4 << 20;
  const std::int64_t free = freeBytes(database);
  if (free == 0) return false;
  emptyWal(database);
  bool done = database.bytes() - free <= std::min(kMostToRewrite, 4 * free) && fits(database, "VACUUM");
  for (int pages = 2048; !done && pages > 0 && shrinksInSteps(database); pages /= 8) {
    done = fits(database, "PRAGMA incremental_vacuum(" + std::to_string(pages) + ')');
  }
  emptyWal(database);
  return done && freeBytes(database) < free;
}

void emptyWal(Database& database) {
  if (database.first<int>("PRAGMA wal_checkpoint(TRUNCATE)") != 0) throw StoreError("the queue's WAL is in use");
}

}  // namespace outbox
