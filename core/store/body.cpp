#include "store/body.h"

#include <algorithm>
#include <cerrno>

#include "text/text.h"

namespace outbox {
namespace {

std::int64_t lengthOf(const Segment& segment) {
  const auto* range = std::get_if<FileRange>(&segment);
  return range != nullptr ? range->length : std::ssize(std::get<std::string>(segment));
}

[[noreturn]] void lost(const FileRange& range, const char* how) {
  throw Error(ErrorCode::FileMissing, "the file " + inQuotes(range.path) + ' ' + how);
}

void checkUnchanged(const FileRange& range, File& file) {
  const FileInfo info = file.info();
  if (!info.regular || info.size != range.fileSize || range.modifiedNs.value_or(info.modifiedNs) != info.modifiedNs) {
    lost(range, "has changed since the enqueue");
  }
}

std::unique_ptr<File> openUnchanged(Disk& disk, const FileRange& range) {
  try {
    auto file = disk.open(range.path);
    checkUnchanged(range, *file);
    return file;
  } catch (const DiskError& error) {
    // Any other cause, such as a locked phone or a lack of descriptors, may pass.
    if (error.number() == ENOENT || error.number() == ENOTDIR) lost(range, "is gone");
    throw;
  }
}

class Reader final : public BodyReader {
 public:
  Reader(Disk& disk, std::shared_ptr<const std::vector<Segment>> segments)
      : disk_(disk), segments_(std::move(segments)) {}

  std::size_t read(char* buffer, std::size_t capacity) override {
    std::size_t filled = 0;
    while (filled < capacity && index_ < segments_->size()) {
      const Segment& segment = (*segments_)[index_];
      const std::int64_t left = lengthOf(segment) - done_;
      const auto wanted = static_cast<std::size_t>(std::min(left, static_cast<std::int64_t>(capacity - filled)));
      const auto* range = std::get_if<FileRange>(&segment);
      const std::size_t count = range != nullptr ? readFile(*range, buffer + filled, wanted)
                                                 : std::get<std::string>(segment).copy(buffer + filled, wanted,
                                                                                       static_cast<std::size_t>(done_));
      filled += count;
      done_ += static_cast<std::int64_t>(count);
      if (done_ == lengthOf(segment)) finishSegment(range);
    }
    return filled;
  }

 private:
  std::size_t readFile(const FileRange& range, char* buffer, std::size_t wanted) {
    if (!file_) file_ = openUnchanged(disk_, range);
    const std::size_t count = file_->readAt(range.offset + done_, buffer, wanted);
    if (count == 0 && wanted > 0) lost(range, "was cut short");
    return count;
  }

  /// The check comes before the last bytes are given out, so a server never gets a whole body of mixed bytes.
  void finishSegment(const FileRange* range) {
    if (range != nullptr) checkUnchanged(*range, *file_);
    file_.reset();
    done_ = 0;
    ++index_;
  }

  Disk& disk_;
  std::shared_ptr<const std::vector<Segment>> segments_;
  std::size_t index_ = 0;
  std::int64_t done_ = 0;
  std::unique_ptr<File> file_;
};

}  // namespace

std::int64_t sizeOf(const std::vector<Segment>& segments) {
  std::int64_t size = 0;
  for (const Segment& segment : segments) size += lengthOf(segment);
  return size;
}

SegmentedBody::SegmentedBody(Disk& disk, std::vector<Segment> segments)
    : disk_(disk),
      segments_(std::make_shared<const std::vector<Segment>>(std::move(segments))),
      size_(sizeOf(*segments_)) {}

std::unique_ptr<BodyReader> SegmentedBody::open() const { return std::make_unique<Reader>(disk_, segments_); }

const FileRange* SegmentedBody::wholeFile() const {
  const auto* range = segments_->size() == 1 ? std::get_if<FileRange>(&segments_->front()) : nullptr;
  return range != nullptr && range->length == range->fileSize ? range : nullptr;
}

void SegmentedBody::verify() const {
  for (const Segment& segment : *segments_) {
    if (const auto* range = std::get_if<FileRange>(&segment)) openUnchanged(disk_, *range);
  }
}

void SegmentedBody::writeTo(const std::string& path, const std::atomic<bool>& cancelled) const {
  verify();
  if (const FileRange* whole = wholeFile(); whole != nullptr && disk_.clone(whole->path, path)) {
    verify();
    disk_.open(path)->sync();
    return;
  }
  const auto file = disk_.create(path);
  Reader reader(disk_, segments_);
  std::string buffer(static_cast<std::size_t>(std::clamp<std::int64_t>(size_, 1, 1 << 20)), '\0');
  while (const std::size_t count = reader.read(buffer.data(), buffer.size())) {
    if (cancelled) throw Error(ErrorCode::Closed, "the queue closed during the copy");
    file->append({buffer.data(), count});
  }
  file->sync();
}

}  // namespace outbox
