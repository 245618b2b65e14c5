#pragma once

#include <cstdint>
#include <string>

#include "os/disk.h"

namespace outbox {

/// A file that holds room on the disk for the day that it is full.
class Reserve {
 public:
  /// It is taken in this many equal `steps`. Throws DiskError.
  Reserve(Disk& disk, std::string path, std::int64_t bytes, int steps);

  [[nodiscard]] bool whole() const { return whole_; }
  /// Throws DiskError unless it gets all, and then keeps the steps that fitted.
  void take();
  void release() noexcept;

 private:
  Disk& disk_;
  std::string path_;
  std::int64_t bytes_;
  std::int64_t step_;
  bool whole_;
};

}  // namespace outbox
