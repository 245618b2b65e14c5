#include "store/reserve.h"

namespace outbox {

Reserve::Reserve(Disk& disk, std::string path, std::int64_t bytes, int steps)
    : disk_(disk), path_(std::move(path)), bytes_(bytes), step_(bytes / steps), whole_(sizeOf(disk, path_) >= bytes) {}

void Reserve::take() {
  if (whole_) return;
  std::int64_t size = 0;
  try {
    for (const auto file = disk_.create(path_); size < bytes_; size += step_) file->allocate(size + step_);
  } catch (const DiskError&) {
    if (size == 0) release();  // A step that fails may have taken all that was left.
    throw;
  }
  whole_ = true;
}

void Reserve::release() noexcept {
  whole_ = false;
  try {
    disk_.remove(path_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the write that needs the room reports the trouble.
  }
}

}  // namespace outbox
