#pragma once

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "os/disk.h"

namespace outbox::sim {

class MemoryVfs;

/// A file or a folder: as it reads now, and as a power cut would leave it.
struct Node {
  struct Change {
    std::int64_t offset;
    std::string bytes;
    bool truncates;
  };
  using Entries = std::map<std::string, std::shared_ptr<Node>>;

  bool folder = false;
  std::int64_t modifiedNs = 0;
  std::int64_t allocated = 0;  ///< Room that is taken without being written.
  std::string bytes, flushedBytes;
  std::vector<Change> unflushed;
  Entries entries, flushedEntries;

  [[nodiscard]] std::int64_t size() const { return std::max<std::int64_t>(std::ssize(bytes), allocated); }
};

/// A file system in memory, for SQLite too. Any call can be made to fail, it can fill up, and a power cut loses or
/// tears any write, and undoes any change of a name, that was not flushed. One may exist at a time.
class MemoryDisk final : public Disk {
 public:
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();

  MemoryDisk();
  ~MemoryDisk() override;

  std::optional<FileInfo> info(const std::string& path) override;
  std::unique_ptr<File> open(const std::string& path) override;
  std::unique_ptr<File> create(const std::string& path) override;
  std::unique_ptr<File> openToAppend(const std::string& path, std::int64_t keptBytes) override;
  bool makeFolder(const std::string& path) override;
  std::vector<std::string> list(const std::string& folder) override;
  void rename(const std::string& from, const std::string& to) override;
  void remove(const std::string& path) override;
  void makePrivate(const std::string& path) override { attempt("restrict", path); }
  bool clone(const std::string& /*from*/, const std::string& /*to*/) override { return false; }
  bool link(const std::string& from, const std::string& to) override;
  bool renameSole(const std::string& from, const std::string& to) override;
  std::unique_ptr<File> lock(const std::string& path) override { return create(path); }
  [[nodiscard]] const char* sqliteVfs() const override;

  // Calls on an open file. They throw DiskError.
  std::size_t read(const Node& file, std::int64_t offset, char* buffer, std::size_t capacity);
  void change(Node& file, Node::Change change);
  void allocate(Node& file, std::int64_t size);
  void flush(Node& node);

  // The test's own view, in which nothing fails.
  [[nodiscard]] std::shared_ptr<Node> find(const std::string& path) const;
  /// Makes a file in the root. Its name is flushed, and its bytes are not.
  void put(const std::string& name, const std::string& bytes);
  void erase(const std::string& name);
  /// No call that `act` makes fails or is counted.
  void withoutFaults(const std::function<void()>& act);
  /// The content of each file below the folder, by its path.
  [[nodiscard]] std::map<std::string, std::string_view> filesBelow(const std::string& folder) const;

  /// The call after `skip` more fails; with `forGood`, all later ones too.
  void failAfter(std::int64_t skip, bool forGood);
  /// From now on only `room` more bytes fit.
  void fill(std::int64_t room) {
    capacity_ = used() + room;
    ++changesOfFault;
  }
  /// From the call after `skip` more, nothing more fits.
  void fillAfter(std::int64_t skip) { fillAt_ = calls + skip + 1; }
  void heal();
  [[nodiscard]] bool faulty() const { return capacity_ != kNever || (failFrom_ != kNever && calls < failTo_); }
  void cutPower(std::mt19937_64& random);

  bool hasLinks = true;  ///< Android refuses them.
  std::int64_t calls = 0;
  std::int64_t failures = 0;
  std::int64_t writes = 0;
  std::int64_t flushes = 0;
  std::int64_t bytesWritten = 0;
  std::int64_t changesOfFault = 0;  ///< Calls of failAfter(), fill() and heal().

 private:
  struct Naming {
    std::shared_ptr<Node> folder;
    std::string name;
    std::shared_ptr<Node> node;  ///< Null removes the name.
  };

  void attempt(const char* action, const std::string& path);
  void requireRoom(const Node& file, std::int64_t size);
  [[nodiscard]] std::int64_t used() const;
  [[nodiscard]] std::shared_ptr<Node> require(const std::string& path) const;
  [[nodiscard]] Naming naming(const std::string& path, std::shared_ptr<Node> node) const;
  /// All of them or none survive a power cut.
  void name(std::vector<Naming> namings);

  std::shared_ptr<Node> root_;
  std::vector<std::vector<Naming>> unflushedNamings_;
  std::int64_t failFrom_ = kNever;
  std::int64_t failTo_ = kNever;
  std::int64_t capacity_ = kNever;
  std::int64_t fillAt_ = kNever;
  bool spared_ = false;
  std::unique_ptr<MemoryVfs> vfs_;
};

}  // namespace outbox::sim
