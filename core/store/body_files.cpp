#include "store/body_files.h"

namespace outbox {
namespace {

constexpr const char* kDataName = "/data";

FileRange sourceRange(const SourceFile& source) {
  return {source.path, 0, source.size, source.size, source.modifiedNs};
}

bool hasName(const std::string& name) { return !name.empty() && name.find_first_of("/.") == std::string::npos; }

}  // namespace

void BodyFiles::stage(const std::string& name, const Content& content, std::string_view data,
                      const std::atomic<bool>& cancelled) const {
  Disk& disk = folder_.disk();
  try {
    disk.makeFolder(path(name));
    if (content.dataInFile()) {
      const auto file = disk.create(path(name) + kDataName);
      file->append(data);
      file->sync();
    }
    for (std::size_t i = 0; i < content.files.size(); ++i) {
      const SegmentedBody source(disk, {sourceRange(content.files[i])});
      // A rename would leave the only copy in an orphan until the row is committed. A link keeps both names.
      if (content.request.fileMode == FileMode::Move && disk.link(content.files[i].path, path(name, i))) {
        source.verify();
        disk.open(path(name, i))->sync();
      } else {
        source.writeTo(path(name, i), cancelled);
      }
    }
    disk.open(path(name))->sync();
    disk.open(folder_.bodies())->sync();
  } catch (...) {
    remove(name);
    throw;
  }
}

void BodyFiles::removeSources(const std::string& name, const Content& content) const {
  Disk& disk = folder_.disk();
  for (std::size_t i = 0; i < content.files.size(); ++i) {
    const SourceFile& source = content.files[i];
    const auto now = disk.info(source.path);
    // Whatever else stands there now is not ours to remove, and nor is another request's copy.
    const bool same = now && now->regular && now->size == source.size && now->modifiedNs == source.modifiedNs;
    if (same && !source.path.starts_with(folder_.bodies())) disk.remove(source.path);
    disk.makePrivate(path(name, i));
  }
}

void BodyFiles::remove(const std::string& name) const noexcept {
  try {
    if (hasName(name)) folder_.disk().remove(path(name));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next start sweeps it.
  }
}

std::vector<std::string> BodyFiles::listEarlier() const {
  auto names = folder_.disk().list(folder_.bodies());
  std::erase_if(names, [&](const std::string& name) { return name.starts_with(prefix_); });
  return names;
}

FileRange BodyFiles::file(const Record& record, const Content& content, std::size_t index) const {
  const SourceFile& source = content.files.at(index);
  if (!content.ownsFiles) return sourceRange(source);
  return {path(record.folder.value_or(""), index), 0, source.size, source.size, std::nullopt};
}

FileRange BodyFiles::dataFile(const Record& record, const Content& content) const {
  const std::int64_t size = content.dataBytes.value_or(0);
  return {path(record.folder.value_or("")) + kDataName, 0, size, size, std::nullopt};
}

bool BodyFiles::intact(const Record& record, const Content& content) const {
  if (!record.folder) return false;
  const auto there = [&](const FileRange& range) {
    const auto info = folder_.disk().info(range.path);
    return info && info->size == range.fileSize;
  };
  for (std::size_t i = 0; i < content.files.size(); ++i) {
    if (!there(file(record, content, i))) return false;
  }
  return !content.dataInFile() || there(dataFile(record, content));
}

bool BodyFiles::dataEquals(const Record& record, const Content& content, std::string_view data) const {
  if (!intact(record, content)) return false;
  const auto reader = SegmentedBody(folder_.disk(), {dataFile(record, content)}).open();
  std::string buffer(64 << 10, '\0');
  while (const std::size_t count = reader->read(buffer.data(), buffer.size())) {
    if (!data.starts_with({buffer.data(), count})) return false;
    data.remove_prefix(count);
  }
  return data.empty();
}

}  // namespace outbox
