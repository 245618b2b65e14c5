#include "legacy/v9_scan.h"

#include <algorithm>
#include <array>

#include "store/body.h"
#include "text/refusal.h"
#include "text/text.h"

namespace outbox::v9 {
namespace {

struct Layout {
  const char* journal;
  const char* chunked;
  const char* version10Marker;
};

constexpr std::array<Layout, 2> kLayouts = {{
    {"rnbgupload-events", "rnbgupload-chunked", "v9-imported"},
    {"RNFileUploaderEvents", "RNFileUploaderChunked", "v10-imported"},
}};

bool isVersion9Name(const std::string& name) {
  return name == "blob" || name == "manifest.json" || name == "manifest.tmp" || name.starts_with("part-") ||
         name.starts_with('.');
}

class Scanner {
 public:
  Scanner(Disk& disk, std::string directory) : disk_(disk), root_(std::move(directory) + '/') {}

  Scan run() {
    for (const Layout& layout : kLayouts) {
      for (const std::string& path : entriesOf(layout.journal)) {
        if (path.ends_with(".json")) orWarn(path, "is skipped", [&] { readEvent(path); });
      }
      const bool version10Ran = disk_.info(root_ + layout.chunked + '/' + layout.version10Marker).has_value();
      for (const std::string& path : entriesOf(layout.chunked)) {
        if (isFolder(path)) orWarn(path, "is left alone", [&] { readChunked(path, version10Ran); });
      }
    }
    return std::move(scan_);
  }

 private:
  bool isFolder(const std::string& path) { return !disk_.info(root_ + path).value_or(FileInfo()).regular; }

  /// Paths in warnings are relative, as an iOS app's folder moves with each update.
  std::vector<std::string> entriesOf(const std::string& folder) {
    if (!isFolder(folder)) return {};
    scan_.recognised = true;
    std::vector<std::string> paths = disk_.list(root_ + folder);
    std::ranges::sort(paths);
    for (std::string& path : paths) path.insert(0, folder + '/');
    return paths;
  }

  /// A failing disk ends the scan, as the next may read what this one could not.
  template <class Work>
  void orWarn(const std::string& path, const char* consequence, const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Invalid) throw;
      scan_.warnings.push_back("version 9's " + inQuotes(path) + ' ' + consequence + ": " + error.what());
    }
  }

  std::string read(const std::string& path) {
    const FileInfo info = disk_.info(root_ + path).value_or(FileInfo());
    if (!info.regular || info.size == 0) refuse("", "it is empty");
    if (info.size > std::int64_t{limits::kLineBytes}) refuse("", "it is larger than the limit of 64 MiB");
    std::string text(static_cast<std::size_t>(info.size), '\0');
    SegmentedBody(disk_, {FileRange{root_ + path, 0, info.size, info.size, std::nullopt}})
        .open()
        ->read(text.data(), text.size());
    return text;
  }

  void readEvent(const std::string& path) {
    auto event = parseEvent(read(path));
    if (!event) return;
    Remains& remains = scan_.uploads[event->id];
    const bool newest = !remains.newest || event->at >= remains.newest->at;
    remains.eventFiles.insert(newest ? remains.eventFiles.end() : remains.eventFiles.begin(), root_ + path);
    if (newest) remains.newest = std::move(event);
  }

  void readChunked(const std::string& path, bool version10Ran) {
    if (!std::ranges::all_of(disk_.list(root_ + path), isVersion9Name)) refuse("", "it holds files of a later version");
    const auto blob = disk_.info(root_ + path + "/blob");
    std::optional<Manifest> manifest;
    if (const std::string file = path + "/manifest.json"; disk_.info(root_ + file)) {
      orWarn(file, "is skipped", [&] { manifest = parseManifest(read(file)); });
    }
    if (!manifest && !blob) return;
    if (!manifest && version10Ran) refuse("", "it has no manifest, and may be version 10's");

    Remains& remains = scan_.uploads[manifest ? manifest->id : idOfFolder(path.substr(path.rfind('/') + 1))];
    if (remains.folder) refuse("", "another folder has its id");
    remains.folder = root_ + path;
    if (blob) remains.blobBytes = blob->size;
    if (manifest) remains.parts = std::move(manifest->parts);
  }

  Disk& disk_;
  std::string root_;
  Scan scan_;
};

}  // namespace

Scan scan(Disk& disk, const std::string& directory) { return Scanner(disk, directory).run(); }

}  // namespace outbox::v9
