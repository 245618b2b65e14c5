#pragma once

#include <sqlite3.h>

#include <deque>
#include <vector>

#include "faults/sim/memory_disk.h"

namespace outbox::sim {

/// SQLite on a MemoryDisk, on one thread, with one WAL at a time. It flushes folders where the unix VFS does.
class MemoryVfs : public sqlite3_vfs {
 public:
  explicit MemoryVfs(MemoryDisk& on);
  MemoryVfs(const MemoryVfs&) = delete;
  MemoryVfs& operator=(const MemoryVfs&) = delete;
  ~MemoryVfs() { sqlite3_vfs_unregister(this); }

  MemoryDisk& disk;
  std::map<const Node*, int> connections;
  std::deque<std::vector<char>> walIndex;  ///< Lost with the last connection, as in a process that ends.
};

}  // namespace outbox::sim
