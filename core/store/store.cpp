#include "store/store.h"

#include <cerrno>

#include "store/salvage.h"
#include "store/schema.h"
#include "text/text.h"

namespace outbox {
namespace {

/// A larger database is not checked at its start, which must not cost more as the queue grows.
constexpr std::int64_t kCheckedBytes = 1 << 20;
constexpr const char* kTouch = "UPDATE settings SET flushes = flushes + 1";

/// A copy or a restored backup may be readable to all. A file of another user stays as that user has shared it.
void keepPrivate(Disk& disk, const std::string& path) try {
  if (disk.info(path)) disk.makePrivate(path);
} catch (const DiskError& error) {
  if (error.number() != EPERM) throw;
}

std::unique_ptr<Database> openDatabase(const Folder& folder, Time now) {
  Disk& disk = folder.disk();
  salvage(folder, now);
  auto loss = sizeOf(disk, folder.database()) == 0 ? rescueRemains(folder, now) : std::nullopt;
  // Rows show what a killed process committed with no flush, even if no turn can commit. This needs no free space.
  const bool hasWal = sizeOf(disk, folder.wal()) > 0;
  if (hasWal) {
    disk.open(folder.wal())->sync();
    disk.open(folder.root())->sync();
  }
  // SQLite would make it readable to all. Its WAL takes the permissions of this file.
  if (!disk.info(folder.database())) disk.create(folder.database());
  try {
    auto database = connectTo(folder);
    database->checkpointOnClose(!hasWal);
    const bool isNew = formatVersion(*database) == 0;
    database->checkIfAtMost(kCheckedBytes);
    database->checkpointOnClose(true);
    keepPrivate(disk, folder.database());
    keepPrivate(disk, folder.wal());
    if (isNew && !loss) loss = rescueRemains(folder, now);
    database->execute(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_mode = WAL; PRAGMA temp_store = MEMORY;"
        "PRAGMA journal_size_limit = 8388608");
    database->eraseForGood();
    // Before the first format is written, so that a start that dies here is repeated whole.
    if (disk.makeFolder(folder.bodies()) || isNew) disk.open(folder.root())->sync();
    migrate(*database);
    if (loss) SettingsTable(*database).addDiagnostic(*loss);
    return database;
  } catch (const StoreError& error) {
    throw StoreError(inQuotes(folder.database()) + ": " + error.what(), error.damaged());
  }
}

}  // namespace

Store::Store(const Folder& folder, Time now)
    : needsScrub_(sizeOf(folder.disk(), folder.wal()) > 0),
      database_(openDatabase(folder, now)),
      resultsReserve_(folder.disk(), folder.resultsReserve(), 2 << 20, 1),
      callsReserve_(folder.disk(), folder.callsReserve(), 1 << 20, 8) {
  if (!resultsReserve_.whole() || !callsReserve_.whole()) tryToTakeReserves();
}

bool Store::empty() { return !database_->first<int>("SELECT 1 FROM requests UNION ALL SELECT 1 FROM results LIMIT 1"); }

void Store::begin(bool durable) {
  if (durable != durable_) database_->execute(durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
  durable_ = durable;
  database_->run("BEGIN");
}

void Store::commit() {
  // SQLite flushes only a commit that changes a page.
  if (durable_ && unflushed_) database_->run(kTouch);
  const bool wrote = database_->writing();
  database_->run("COMMIT");
  unflushed_ = !durable_ && (unflushed_ || wrote);
}

void Store::rollBack() noexcept {
  database_->rollBack();
  resultsReserve_.release();
  try {
    // After a checkpoint the WAL is written from its start, and needs no new space.
    database_->execute("PRAGMA wal_checkpoint(RESTART)");
    // A commit whose flush failed is still whole in the WAL, and would count after a crash. This writes over it.
    unflushed_ = true;
    database_->run(kTouch);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next transaction reports the trouble.
  }
}

void Store::requireReserves() {
  callsReserve_.take();
  resultsReserve_.take();
}

void Store::tryToTakeReserves() {
  try {
    if (!empty()) requireReserves();
  } catch (const DiskError&) {  // NOLINT(bugprone-empty-catch): the next scrub or enqueue tries again.
  }
}

void Store::retakeCallsReserve() noexcept {
  try {
    callsReserve_.take();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it keeps what the calls left.
  }
}

void Store::scrub() {
  // The file of an empty queue shrinks back, at the cost of a few pages.
  if (empty()) database_->execute("VACUUM");
  if (database_->first<int>("PRAGMA wal_checkpoint(TRUNCATE)") != 0) throw StoreError("the queue's WAL is in use");
  database_->execute("PRAGMA shrink_memory");  // The cached pages are not wiped.
  needsScrub_ = false;
  tryToTakeReserves();
}

}  // namespace outbox
