#include "claim.h"

#include <fcntl.h>

#include <cerrno>

#include "os/disk.h"

namespace outbox::ipc {
namespace {

std::string claimPath(const std::string& directory) { return directory + "/outbox.worker"; }

struct flock wholeFile(short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

// A record lock, because it can be tested without being taken.
Descriptor claimFolder(const std::string& directory) {
  makeFolders(systemDisk(), directory);
  Descriptor file(::open(claimPath(directory).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  struct flock lock = wholeFile(F_RDLCK);
  if (!file || ::fcntl(file.get(), F_SETLK, &lock) != 0) throw DiskError(errno, "lock", claimPath(directory));
  return file;
}

bool isClaimed(const std::string& directory) {
  const Descriptor file(::open(claimPath(directory).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = wholeFile(F_WRLCK);
  return file && ::fcntl(file.get(), F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace outbox::ipc
