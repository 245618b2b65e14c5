#pragma once

#include <optional>
#include <vector>

#include "rules/task_key.h"
#include "store/sqlite.h"

namespace outbox {

/// What a later process must know of a task that outlives this one.
struct StoredTask {
  TaskKey key;
  int attempt = 0;
  int revision = 0;             ///< The record's, when the task was made.
  std::int64_t bodyBytes = 0;   ///< How many of the request's bytes it carries.
  std::optional<Time> startAt;  ///< On the wall clock, for a task that was made ahead of its time.
  bool madeInBackground = false;
  bool missed = false;                      ///< A launch did not find it among the system's tasks.
  std::int64_t token = 0;                   ///< The number of its credential's token.
  bool cutOff = false;                      ///< It took over from the process, whose time was too short for it.
  std::optional<std::string> redirectedTo;  ///< The URL that it goes to, if it follows a redirect.
};

class TaskTable {
 public:
  explicit TaskTable(Database& database) : database_(database) {}

  std::vector<StoredTask> load();
  void write(const StoredTask& task);
  void erase(const TaskKey& key);

 private:
  Database& database_;
};

}  // namespace outbox
