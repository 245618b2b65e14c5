#include "store/salvage.h"

#include "store/request_table.h"
#include "store/schema.h"
#include "store/settings_table.h"

namespace outbox {
namespace {

constexpr std::string_view kRescued = "outbox-rescued-";

std::string markPath(const Folder& folder) { return folder.root() + "/outbox.damaged"; }
std::string rescueName(Time now) { return std::string(kRescued) + std::to_string(now.time_since_epoch().count()); }

void rescue(const Folder& folder, const std::string& path, Time now) {
  Disk& disk = folder.disk();
  if (!disk.info(path)) return;
  const std::string target = folder.root() + '/' + rescueName(now);
  makeFolders(disk, target);
  disk.rename(path, target + path.substr(path.rfind('/')));
  disk.open(target)->sync();
}

/// False if it met damage. Any other failure may pass, and ends the salvage.
template <class Read>
bool readable(const Read& read) {
  try {
    read();
    return true;
  } catch (const StoreError& error) {
    if (!error.damaged()) throw;
    return false;
  }
}

void copyTable(Database& from, Database& to, const std::string& table, bool hasRowIds) {
  std::int64_t last = 0;
  const auto copyRest = [&] {
    const std::string sql = hasRowIds ? "SELECT rowid, * FROM " + table + " WHERE rowid > " + std::to_string(last)
                                      : "SELECT 0, * FROM " + table;
    from.copyRows(sql, to, table, last);
  };
  // The rows behind a bad page are found by trying the next ids, in steps that grow slowly.
  constexpr int kTriesPerStep = 48;
  for (int tries = 0; tries < 26 * kTriesPerStep; ++tries) {
    const std::int64_t before = last;
    if (readable(copyRest) || !hasRowIds) return;
    if (last > before) tries = 0;
    if (__builtin_add_overflow(last, std::int64_t{1} << (tries / kTriesPerStep), &last)) return;
  }
}

void copyWhatReads(const Folder& folder, Database& fresh) {
  Database damaged(folder.database(), folder.disk().sqliteVfs());
  damaged.checkpointOnClose(false);
  int version = 0;
  readable([&] {
    damaged.execute("PRAGMA writable_schema = ON");  // SQLite then reads a file that is shorter than it should be.
    version = formatVersion(damaged);
  });
  migrate(fresh, schemaSteps().first(static_cast<std::size_t>(version)));
  const char* const tables = "SELECT name FROM pragma_table_list WHERE name NOT LIKE 'sqlite%' AND wr = ?";
  fresh.execute("BEGIN");
  for (const bool hasRowIds : {true, false}) {
    for (const std::string& table : fresh.column<std::string>(tables, !hasRowIds)) {
      copyTable(damaged, fresh, table, hasRowIds);
    }
  }
  fresh.execute("COMMIT");
}

/// Mends what the rows that are lost leave hanging.
constexpr const char* kMend = R"sql(
DELETE FROM settings WHERE rowid < (SELECT max(rowid) FROM settings);
DELETE FROM contents WHERE seq NOT IN (SELECT seq FROM requests);
DELETE FROM parts WHERE seq NOT IN (SELECT seq FROM requests);
UPDATE requests SET behind = 0
  WHERE seq IN (SELECT min(seq) FROM requests WHERE held_lane IS NOT NULL GROUP BY held_lane HAVING min(behind) = 1);
)sql";

void rebuild(const Folder& folder, const std::string& path, Time now) {
  Disk& disk = folder.disk();
  disk.create(path);
  {
    Database fresh(path, disk.sqliteVfs());
    fresh.execute("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY");
    fresh.eraseForGood();
    copyWhatReads(folder, fresh);
    migrate(fresh);
    fresh.execute(kMend);
    for (const std::string& name :
         disk.info(folder.bodies()) ? disk.list(folder.bodies()) : std::vector<std::string>()) {
      if (!RequestTable(fresh).ownsFolder(name)) rescue(folder, folder.bodies() + '/' + name, now);
    }
    const auto kept = fresh.first<std::int64_t>("SELECT count(*) FROM requests").value_or(0);
    SettingsTable(fresh).addDiagnostic({now, "error",
                                        "the queue's database was damaged; " + std::to_string(kept) +
                                            " requests could be read, and the old files are in " + rescueName(now)});
  }
  disk.open(path)->sync();
  disk.open(folder.root())->sync();
}

}  // namespace

std::unique_ptr<Database> connectTo(const Folder& folder) {
  return std::make_unique<Database>(folder.database(), folder.disk().sqliteVfs(), [&folder] {
    try {
      folder.disk().create(markPath(folder));
    } catch (const DiskError&) {  // NOLINT(bugprone-empty-catch): whoever meets the damage next marks it.
    }
  });
}

void salvage(const Folder& folder, Time now) {
  Disk& disk = folder.disk();
  if (!disk.info(markPath(folder))) return;
  disk.open(folder.root())->sync();
  const std::string fresh = folder.root() + "/outbox.salvage";
  if (disk.info(folder.database())) rebuild(folder, fresh, now);
  rescue(folder, folder.database(), now);
  rescue(folder, folder.database() + "-wal", now);
  if (disk.info(fresh)) disk.rename(fresh, folder.database());
  disk.open(folder.root())->sync();
  disk.remove(markPath(folder));
}

std::optional<Diagnostic> rescueAllBodies(const Folder& folder, Time now) {
  Disk& disk = folder.disk();
  if (!disk.info(folder.bodies()) || disk.list(folder.bodies()).empty()) return std::nullopt;
  rescue(folder, folder.bodies(), now);
  return Diagnostic{now, "error", "the queue's database was gone; the files of its requests are in " + rescueName(now)};
}

void eraseRescued(const Folder& folder) {
  for (const std::string& name : folder.disk().list(folder.root())) {
    if (name.starts_with(kRescued)) folder.disk().remove(folder.root() + '/' + name);
  }
}

}  // namespace outbox
