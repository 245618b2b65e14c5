#include "faults/sim/memory_vfs.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace outbox::sim {
namespace {

struct Handle : sqlite3_file {
  MemoryVfs& vfs;
  std::shared_ptr<Node> node;
  std::shared_ptr<Node> unflushedFolder;  ///< A journal's name is flushed with its first content.
  bool isDatabase;
};

Handle& of(sqlite3_file* file) { return *static_cast<Handle*>(file); }

std::shared_ptr<Node> folderOf(const MemoryDisk& disk, const std::string& path) {
  return disk.find(path.substr(0, path.rfind('/')));
}

/// Runs `call`, and gives SQLite's code for how it went.
template <class Call>
int outcomeOf(int ifFailed, const Call& call) {
  try {
    call();
    return SQLITE_OK;
  } catch (const DiskError& error) {
    return error.number() == ENOSPC ? SQLITE_FULL : ifFailed;
  }
}

int closeFile(sqlite3_file* file) {
  if (of(file).isDatabase && --of(file).vfs.connections[of(file).node.get()] == 0) of(file).vfs.walIndex.clear();
  of(file).~Handle();
  return SQLITE_OK;
}

int readFile(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
  auto* bytes = static_cast<char*>(buffer);
  const auto wanted = static_cast<std::size_t>(size);
  std::size_t count = 0;
  const int code =
      outcomeOf(SQLITE_IOERR_READ, [&] { count = of(file).vfs.disk.read(*of(file).node, offset, bytes, wanted); });
  std::fill(bytes + count, bytes + wanted, 0);
  return code == SQLITE_OK && count < wanted ? SQLITE_IOERR_SHORT_READ : code;
}

int writeFile(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
  std::string bytes(static_cast<const char*>(buffer), static_cast<std::size_t>(size));
  return outcomeOf(SQLITE_IOERR_WRITE,
                   [&] { of(file).vfs.disk.change(*of(file).node, {offset, std::move(bytes), false}); });
}

int truncateFile(sqlite3_file* file, sqlite3_int64 size) {
  return outcomeOf(SQLITE_IOERR_TRUNCATE, [&] { of(file).vfs.disk.change(*of(file).node, {size, "", true}); });
}

int flushFile(sqlite3_file* file, int /*flags*/) {
  return outcomeOf(SQLITE_IOERR_FSYNC, [&handle = of(file)] {
    handle.vfs.disk.flush(*handle.node);
    if (handle.unflushedFolder) handle.vfs.disk.flush(*handle.unflushedFolder);
    handle.unflushedFolder.reset();
  });
}

int mapWalIndex(sqlite3_file* file, int region, int size, int extend, void volatile** mapped) {
  auto& index = of(file).vfs.walIndex;
  while (extend != 0 && std::ssize(index) <= region) index.emplace_back(size);
  *mapped = region < std::ssize(index) ? index[static_cast<std::size_t>(region)].data() : nullptr;
  return SQLITE_OK;
}

constexpr sqlite3_io_methods kMethods{
    .iVersion = 2,
    .xClose = closeFile,
    .xRead = readFile,
    .xWrite = writeFile,
    .xTruncate = truncateFile,
    .xSync = flushFile,
    .xFileSize =
        [](sqlite3_file* file, sqlite3_int64* size) {
          *size = of(file).node->size();
          return SQLITE_OK;
        },
    // A connection that closes takes this lock to learn whether it is the last.
    .xLock =
        [](sqlite3_file* file, int lock) {
          return lock == SQLITE_LOCK_EXCLUSIVE && of(file).vfs.connections[of(file).node.get()] > 1 ? SQLITE_BUSY
                                                                                                    : SQLITE_OK;
        },
    .xUnlock = [](sqlite3_file*, int) { return SQLITE_OK; },
    .xCheckReservedLock = [](sqlite3_file*, int* reserved) { return *reserved = 0; },
    .xFileControl = [](sqlite3_file*, int, void*) { return SQLITE_NOTFOUND; },
    .xSectorSize = [](sqlite3_file*) { return 4096; },
    .xDeviceCharacteristics = [](sqlite3_file*) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
    .xShmMap = mapWalIndex,
    .xShmLock = [](sqlite3_file*, int, int, int) { return SQLITE_OK; },
    .xShmBarrier = [](sqlite3_file*) {},
    .xShmUnmap =
        [](sqlite3_file* file, int removes) {
          if (removes != 0) of(file).vfs.walIndex.clear();
          return SQLITE_OK;
        },
    .xFetch = nullptr,
    .xUnfetch = nullptr,
};

int openFile(sqlite3_vfs* base, const char* path, sqlite3_file* file, int flags, int* flagsUsed) {
  auto& vfs = *static_cast<MemoryVfs*>(base);
  file->pMethods = nullptr;
  if (flagsUsed != nullptr) *flagsUsed = flags;
  return outcomeOf(SQLITE_CANTOPEN, [&] {
    const bool creates = (flags & SQLITE_OPEN_CREATE) != 0;
    const bool isDatabase = (flags & SQLITE_OPEN_MAIN_DB) != 0;
    creates && !vfs.disk.find(path) ? vfs.disk.create(path) : vfs.disk.open(path);
    new (file) Handle{{&kMethods}, vfs, vfs.disk.find(path), creates ? folderOf(vfs.disk, path) : nullptr, isDatabase};
    if (isDatabase) ++vfs.connections[of(file).node.get()];
  });
}

}  // namespace

MemoryVfs::MemoryVfs(MemoryDisk& on) : sqlite3_vfs(*sqlite3_vfs_find(nullptr)), disk(on) {
  zName = "memory-disk";
  szOsFile = sizeof(Handle);
  xOpen = openFile;
  xDelete = [](sqlite3_vfs* vfs, const char* path, int flushFolder) {
    return outcomeOf(SQLITE_IOERR_DELETE, [&, &files = static_cast<MemoryVfs*>(vfs)->disk] {
      files.remove(path);
      if (flushFolder != 0) files.flush(*folderOf(files, path));
    });
  };
  xAccess = [](sqlite3_vfs* vfs, const char* path, int /*flags*/, int* there) {
    return outcomeOf(SQLITE_IOERR_ACCESS, [&] {
      *there = static_cast<MemoryVfs*>(vfs)->disk.info(path).value_or(FileInfo()).size > 0 ? 1 : 0;
    });
  };
  xFullPathname = [](sqlite3_vfs* /*vfs*/, const char* path, int size, char* full) {
    sqlite3_snprintf(size, full, "%s", path);
    return SQLITE_OK;
  };
  sqlite3_vfs_register(this, 0);
}

}  // namespace outbox::sim
