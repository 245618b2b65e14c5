#include "queue/v9_import.h"

#include <filesystem>
#include <set>

#include "text/refusal.h"
#include "text/text.h"

namespace outbox {

void V9Import::run(const std::string& directory, bool required, const Answer<ImportReport>& answer) {
  v9::Scan found = v9::scan(context_.environment.disk, directory);
  if (required && !found.recognised) {
    refuse("directory",
           inQuotes(directory) + " holds no folder of version 9; name Android's filesDir or iOS's Application Support");
  }
  ImportReport report{0, std::move(found.warnings)};
  std::erase_if(found.uploads, [&](const auto& upload) {
    const auto record = context_.store.requests.find(upload.first);
    if (!record || cameFrom(*record, upload.second)) return false;
    report.warnings.push_back("version 9's upload " + inQuotes(upload.first) +
                              " is left alone: another request has its id");
    return true;
  });
  for (const auto& [id, remains] : found.uploads) {
    if (context_.store.requests.find(id)) continue;
    insert(id, remains);
    ++report.imported;
  }
  for (const std::string& warning : report.warnings) {
    if (context_.store.settings.isFirstNotice(warning)) context_.warn("warn", warning);
  }

  context_.announcer.reply([this, answer, report, uploads = std::move(found.uploads)] {
    try {
      for (const auto& [id, remains] : uploads) takeFiles(id, remains);
      answer.resolve(report);
    } catch (const Error& error) {
      answer.reject(Error(ErrorCode::Storage,
                          std::string("the import is unfinished, and the next goes on with it: ") + error.what()));
    }
  });
}

void V9Import::insert(const std::string& id, const v9::Remains& remains) {
  Record record;
  record.id = id;
  record.key = "legacy";
  record.sharedHeaders = false;
  record.state = remains.newest ? remains.newest->state : State::Cancelled;
  if (remains.newest) record.lastError = remains.newest->error;

  Content content;
  // Without the bytes, it is of no use to know which of them were accepted.
  const auto& parts = remains.blobBytes ? remains.parts : std::vector<v9::Manifest::Entry>();
  if (remains.blobBytes) {
    record.folder = context_.files.newName();
    record.totalBytes = *remains.blobBytes;
    content.request.file = "/blob";
    content.files = {{"/blob", record.totalBytes, SourceFile::kFromVersion9}};
    content.ownsFiles = true;
    content.partCount = static_cast<int>(parts.size());
  }
  for (const auto& [part, accepted] : parts) {
    if (accepted)
      record.acceptedBytes += std::min(part.range.end - part.range.start, record.totalBytes - record.acceptedBytes);
  }

  const JsonText vars = remains.newest ? remains.newest->vars : JsonText();
  ledger_.save(record, &vars);
  ContentTable& contents = context_.store.contents;
  contents.write(record.seq, content, std::nullopt, vars);
  int number = 0;
  for (const auto& [part, accepted] : parts) {
    contents.writePart(record.seq, number, part);
    if (accepted) contents.acceptPart(record.seq, number, {200});  // Version 9 kept neither status nor ETag.
    ++number;
  }
}

/// Whether an earlier import made the row from these very files, and was cut short.
bool V9Import::cameFrom(const Record& record, const v9::Remains& remains) {
  if (!record.legacy()) return false;
  if (remains.newest && remains.newest->vars != context_.store.contents.vars(record.seq)) return false;
  if (!remains.blobBytes) return true;
  return record.folder && record.totalBytes == remains.blobBytes &&
         context_.files.holdsNothingBut(*record.folder, remains.blob());
}

void V9Import::takeFiles(const std::string& id, const v9::Remains& remains) {
  Disk& disk = context_.environment.disk;
  // A later call of the same turn may have removed or replaced the row.
  const auto record = context_.store.requests.find(id);
  if (!record || !record->legacy()) return;
  if (remains.blobBytes) context_.files.moveIn(record->folder.value_or(""), remains.blob(), context_.inbox.closing);

  std::vector<std::string> paths = remains.eventFiles;
  if (remains.folder) {
    // The manifest goes last, so that the next import still knows a folder that is half removed.
    for (const std::string& name : disk.list(*remains.folder)) {
      if (name != "manifest.json") disk.remove(*remains.folder + '/' + name);
    }
    paths.insert(paths.begin(), *remains.folder);
  }
  std::set<std::string> parents;
  for (const std::string& path : paths) {
    disk.remove(path);
    parents.insert(std::filesystem::path(path).parent_path().string());
  }
  // Otherwise a power cut could bring back an upload that the app has since cancelled.
  for (const std::string& parent : parents) disk.open(parent)->sync();
}

}  // namespace outbox
