#include "faults/sim/memory_disk.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "faults/sim/memory_vfs.h"

namespace outbox::sim {
namespace {

void applyTo(std::string& bytes, const Node::Change& change) {
  const auto offset = static_cast<std::size_t>(change.offset);
  if (change.truncates || bytes.size() < offset + change.bytes.size()) bytes.resize(offset + change.bytes.size());
  change.bytes.copy(bytes.data() + offset, change.bytes.size());
}

/// Each block of a long write reaches the disk by itself.
std::vector<Node::Change> inBlocks(const std::vector<Node::Change>& changes) {
  constexpr std::size_t kBlockBytes = 4096;
  std::vector<Node::Change> blocks;
  for (const auto& [offset, bytes, truncates] : changes) {
    for (std::size_t at = 0; at == 0 || at < bytes.size(); at += kBlockBytes) {
      blocks.push_back({offset + static_cast<std::int64_t>(at), bytes.substr(at, kBlockBytes), truncates});
    }
  }
  return blocks;
}

void enter(Node::Entries& entries, const std::string& name, const std::shared_ptr<Node>& node) {
  if (node) {
    entries[name] = node;
  } else {
    entries.erase(name);
  }
}

std::shared_ptr<Node> makeNode(bool folder) {
  auto node = std::make_shared<Node>();
  node->folder = folder;
  return node;
}

template <class Visit>
void walk(const std::string& path, Node& node, const Visit& visit) {
  visit(path, node);
  for (const auto& [name, child] : node.entries) walk(std::string(path).append("/").append(name), *child, visit);
}

class MemoryFile final : public File {
 public:
  MemoryFile(MemoryDisk& disk, std::shared_ptr<Node> node) : disk_(disk), node_(std::move(node)) {}

  FileInfo info() override { return {node_->size(), node_->modifiedNs, !node_->folder}; }
  std::size_t readAt(std::int64_t offset, char* buffer, std::size_t capacity) override {
    return disk_.read(*node_, offset, buffer, capacity);
  }
  void append(std::string_view bytes) override { disk_.change(*node_, {node_->size(), std::string(bytes), false}); }
  void allocate(std::int64_t size) override { disk_.allocate(*node_, size); }
  void sync() override { disk_.flush(*node_); }

 private:
  MemoryDisk& disk_;
  std::shared_ptr<Node> node_;
};

}  // namespace

MemoryDisk::MemoryDisk() : root_(makeNode(true)), vfs_(std::make_unique<MemoryVfs>(*this)) {}

MemoryDisk::~MemoryDisk() = default;

const char* MemoryDisk::sqliteVfs() const { return vfs_->zName; }

void MemoryDisk::attempt(const char* action, const std::string& path) {
  if (spared_) return;
  if (++calls == fillAt_) fill(0);
  if (calls < failFrom_ || calls > failTo_) return;
  ++failures;
  throw DiskError(EIO, action, path);
}

void MemoryDisk::withoutFaults(const std::function<void()>& act) {
  spared_ = true;
  act();
  spared_ = false;
}

void MemoryDisk::failAfter(std::int64_t skip, bool forGood) {
  ++changesOfFault;
  failFrom_ = calls + skip + 1;
  failTo_ = forGood ? kNever : failFrom_;
}

void MemoryDisk::heal() {
  ++changesOfFault;
  failFrom_ = failTo_ = capacity_ = fillAt_ = kNever;
}

std::int64_t MemoryDisk::used() const {
  std::int64_t bytes = 0;
  walk("", *root_, [&](const std::string& /*path*/, const Node& node) { bytes += node.size(); });
  return bytes;
}

void MemoryDisk::requireRoom(const Node& file, std::int64_t size) {
  if (capacity_ == kNever || size <= file.size() || used() + size - file.size() <= capacity_) return;
  ++failures;
  throw DiskError(ENOSPC, "write", "");
}

std::shared_ptr<Node> MemoryDisk::find(const std::string& path) const {
  std::shared_ptr<Node> node = root_;
  for (std::size_t start = 1, end = 0; node && start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    const auto entry = node->entries.find(path.substr(start, end - start));
    node = entry == node->entries.end() ? nullptr : entry->second;
  }
  return node;
}

std::shared_ptr<Node> MemoryDisk::require(const std::string& path) const {
  auto node = find(path);
  if (!node) throw DiskError(ENOENT, "find", path);
  return node;
}

MemoryDisk::Naming MemoryDisk::naming(const std::string& path, std::shared_ptr<Node> node) const {
  const std::size_t slash = path.rfind('/');
  return {require(path.substr(0, slash)), path.substr(slash + 1), std::move(node)};
}

void MemoryDisk::name(std::vector<Naming> namings) {
  for (const Naming& each : namings) enter(each.folder->entries, each.name, each.node);
  unflushedNamings_.push_back(std::move(namings));
}

std::optional<FileInfo> MemoryDisk::info(const std::string& path) {
  attempt("examine", path);
  const auto node = find(path);
  return node ? std::optional(MemoryFile(*this, node).info()) : std::nullopt;
}

std::unique_ptr<File> MemoryDisk::open(const std::string& path) {
  attempt("open", path);
  return std::make_unique<MemoryFile>(*this, require(path));
}

std::unique_ptr<File> MemoryDisk::create(const std::string& path) { return openToAppend(path, 0); }

std::unique_ptr<File> MemoryDisk::openToAppend(const std::string& path, std::int64_t keptBytes) {
  attempt("open", path);
  if (!find(path)) name({naming(path, makeNode(false))});
  const auto node = require(path);
  if (node->size() != keptBytes) change(*node, {keptBytes, "", true});
  return std::make_unique<MemoryFile>(*this, node);
}

bool MemoryDisk::makeFolder(const std::string& path) {
  attempt("make the folder", path);
  if (find(path)) return false;
  name({naming(path, makeNode(true))});
  return true;
}

std::vector<std::string> MemoryDisk::list(const std::string& folder) {
  attempt("list", folder);
  std::vector<std::string> names;
  for (const auto& entry : require(folder)->entries) names.push_back(entry.first);
  return names;
}

void MemoryDisk::rename(const std::string& from, const std::string& to) {
  attempt("rename", from);
  name({naming(to, require(from)), naming(from, nullptr)});
}

void MemoryDisk::remove(const std::string& path) {
  attempt("remove", path);
  if (find(path)) name({naming(path, nullptr)});
}

bool MemoryDisk::link(const std::string& from, const std::string& to) {
  attempt("link", from);
  if (!hasLinks || !find(from)) return false;
  name({naming(to, require(from))});
  return true;
}

bool MemoryDisk::renameSole(const std::string& from, const std::string& to) {
  if (!find(from)) return false;
  rename(from, to);
  return true;
}

std::size_t MemoryDisk::read(const Node& file, std::int64_t offset, char* buffer, std::size_t capacity) {
  attempt("read", "");
  return file.bytes.copy(buffer, capacity, std::min(static_cast<std::size_t>(offset), file.bytes.size()));
}

void MemoryDisk::change(Node& file, Node::Change change) {
  attempt("write", "");
  requireRoom(file, change.offset + std::ssize(change.bytes));
  file.allocated = 0;
  ++writes;
  bytesWritten += std::ssize(change.bytes);
  applyTo(file.bytes, change);
  file.unflushed.push_back(std::move(change));
}

void MemoryDisk::allocate(Node& file, std::int64_t size) {
  attempt("write", "");
  requireRoom(file, size);
  file.allocated = size;
}

void MemoryDisk::flush(Node& node) {
  attempt("flush", "");
  ++flushes;
  for (const Node::Change& change : std::exchange(node.unflushed, {})) applyTo(node.flushedBytes, change);
  std::erase_if(unflushedNamings_, [&](const std::vector<Naming>& namings) {
    if (std::ranges::none_of(namings, [&](const Naming& each) { return each.folder.get() == &node; })) return false;
    for (const Naming& each : namings) enter(each.folder->flushedEntries, each.name, each.node);
    return true;
  });
}

void MemoryDisk::put(const std::string& name, const std::string& bytes) {
  const auto node = root_->flushedEntries[name] = root_->entries[name] = makeNode(false);
  node->bytes = bytes;
  node->unflushed.push_back({0, bytes, false});
  std::erase_if(unflushedNamings_, [&](const auto& namings) { return namings[0].name == name; });
}

void MemoryDisk::erase(const std::string& name) {
  root_->entries.erase(name);
  root_->flushedEntries.erase(name);
}

std::map<std::string, std::string_view> MemoryDisk::filesBelow(const std::string& folder) const {
  std::map<std::string, std::string_view> files;
  if (const auto top = find(folder)) {
    walk(folder, *top, [&](const std::string& path, const Node& node) {
      if (!node.folder) files[path] = node.bytes;
    });
  }
  return files;
}

void MemoryDisk::cutPower(std::mt19937_64& random) {
  // None, some or most of what was not flushed had reached the disk all the same.
  const std::uint64_t tenths = std::array{0U, 5U, 9U}.at(random() % 3);
  const auto survives = [&] { return random() % 10 < tenths; };
  for (const auto& namings : std::exchange(unflushedNamings_, {})) {
    if (!survives()) continue;
    for (const Naming& each : namings) enter(each.folder->flushedEntries, each.name, each.node);
  }
  walk("", *root_, [&](const std::string& /*path*/, Node& node) {
    for (Node::Change& change : inBlocks(std::exchange(node.unflushed, {}))) {
      if (!survives()) continue;
      if (!survives()) change.bytes.resize(random() % (change.bytes.size() + 1));
      applyTo(node.flushedBytes, change);
    }
    node.bytes = node.flushedBytes;
    node.entries = node.flushedEntries;
  });
}

}  // namespace outbox::sim
