#include "store/folder.h"

#include <algorithm>

#include "text/text.h"
#include "text/url.h"

namespace outbox {

Folder::Folder(Disk& disk, const std::string& directory) : disk_(disk), root_(toPath(directory, "directory")) {
  while (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
  makeFolders(disk, root_);
  lock_ = disk.lock(root_ + "/outbox.lock");
  if (!lock_) throw Error(ErrorCode::Locked, "the queue in " + inQuotes(root_) + " is already open elsewhere");
  // A folder that holds other things, such as /tmp, keeps its permissions. The queue's files have their own.
  const auto isOurs = [](const std::string& name) { return name.starts_with("outbox"); };
  if (std::ranges::all_of(disk.list(root_), isOurs)) disk.makePrivate(root_);
}

}  // namespace outbox
