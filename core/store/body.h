#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "os/disk.h"
#include "outbox/transport.h"

namespace outbox {

/// Bytes of a file that must still be what it was.
struct FileRange {
  std::string path;
  std::int64_t offset = 0;
  std::int64_t length = 0;
  std::int64_t fileSize = 0;
  /// Unset for the queue's own copy, whose time changes when the folder is moved.
  std::optional<std::int64_t> modifiedNs;
};

using Segment = std::variant<std::string, FileRange>;

/// A body made of text and file ranges, streamed in order.
class SegmentedBody final : public Body {
 public:
  SegmentedBody(Disk& disk, std::vector<Segment> segments);

  [[nodiscard]] std::int64_t size() const override { return size_; }
  [[nodiscard]] std::unique_ptr<BodyReader> open() const override;

  /// Null unless the body is exactly one whole file.
  [[nodiscard]] const FileRange* wholeFile() const;
  /// Throws as BodyReader::read does if a file is gone or changed.
  void verify() const;
  /// Makes a flushed file of it: a clone where it can. Throws as BodyReader::read does, DiskError, or Error
  /// (Closed) once `cancelled` is set.
  void writeTo(const std::string& path, const std::atomic<bool>& cancelled) const;

 private:
  Disk& disk_;
  std::shared_ptr<const std::vector<Segment>> segments_;
  std::int64_t size_;
};

std::int64_t sizeOf(const std::vector<Segment>& segments);

}  // namespace outbox
