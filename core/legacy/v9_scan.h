#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "legacy/v9_format.h"
#include "os/disk.h"

namespace outbox::v9 {

/// All that version 9 left of one upload id.
struct Remains {
  std::optional<Event> newest;
  std::vector<std::string> eventFiles;  ///< The newest is last.

  std::optional<std::string> folder;  ///< Of a chunked upload.
  std::optional<std::int64_t> blobBytes;
  std::vector<Manifest::Entry> parts;

  [[nodiscard]] std::string blob() const { return folder.value_or("") + "/blob"; }
};

struct Scan {
  bool recognised = false;  ///< The folder has Android's layout, or iOS's.
  std::map<std::string, Remains> uploads;
  std::vector<std::string> warnings;
};

/// Reads an app's folder and changes nothing. Throws DiskError.
Scan scan(Disk& disk, const std::string& directory);

}  // namespace outbox::v9
