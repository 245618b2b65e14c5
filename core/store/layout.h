#pragma once

#include "store/sqlite.h"

// How the database lies in its file: the size of its pages, and the room that it gives back. All of these throw
// StoreError, and run outside a transaction.

namespace outbox {

/// Small pages, as each commit writes about one for each table and index that it changes; and a file that can shrink
/// a few pages at a time. For a database that is still empty.
void chooseLayout(Database& database);
bool hasChosenLayout(Database& database);
/// Rewrites a whole database in that layout, through memory. It needs the only connection, and leaves WAL mode.
void changeLayout(Database& database);

/// Whether the file can shrink without being written anew.
bool shrinksInSteps(Database& database);
/// Whether so much is free that shrinking is worth its writes.
bool isSparse(Database& database);
/// Gives free pages back to the disk: all of them, or as many as take a moment. True if that made the file smaller.
bool shrink(Database& database);

/// Moves the WAL into the database file, and gives its room back.
void emptyWal(Database& database);

}  // namespace outbox
