#pragma once

#include "outbox/status.h"
#include "store/folder.h"
#include "store/sqlite.h"

// Nothing here deletes what may be a user's only copy: it moves it to a folder named "outbox-rescued-" and the time.

namespace outbox {

/// A connection to the folder's database. If it meets damage, it marks the folder for the next start.
std::unique_ptr<Database> connectTo(const Folder& folder);

/// If the folder is marked, replaces its database with one that holds every row that can still be read. A crash at
/// any point leaves the work to the next call.
void salvage(const Folder& folder, Time now);

/// For a store whose database is gone or empty: SQLite would delete its WAL, and its kept files would all look like
/// orphans. Unset if it has neither.
std::optional<Diagnostic> rescueRemains(const Folder& folder, Time now);

/// The paths of those in the queue's folder.
std::vector<std::string> rescuedFolders(Disk& disk, const std::string& root);
/// They hold tokens too.
void eraseRescued(const Folder& folder);

}  // namespace outbox
