#pragma once

#include <span>

#include "store/sqlite.h"

namespace outbox {

/// Step N takes a store from format version N to N + 1; an empty database is version 0. A released step
/// never changes: a new format is a new step.
std::span<const char* const> schemaSteps();

/// Reads only. Throws StoreError for a store that is not a queue, or is newer than `steps` reach.
int formatVersion(Database& database, std::span<const char* const> steps = schemaSteps());

/// Runs the steps that are missing, all in one transaction.
void migrate(Database& database, std::span<const char* const> steps = schemaSteps(),
             const std::function<void()>& beforeCommit = nullptr);
/// Whether every table and index is defined as its format says.
bool hasItsSchema(Database& database);

}  // namespace outbox
