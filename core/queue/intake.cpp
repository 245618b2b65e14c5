#include "queue/intake.h"

#include <algorithm>
#include <cerrno>

#include "rules/validation.h"
#include "text/refusal.h"
#include "text/text.h"
#include "text/url.h"
#include "upload/upload.h"

namespace outbox {
namespace {

/// The request's files in order, each with the name of its field.
std::vector<std::pair<std::string, std::string>> pathsOf(const Request& request) {
  std::vector<std::pair<std::string, std::string>> paths;
  if (request.file) paths.emplace_back("file", *request.file);
  for (std::size_t i = 0; request.form && i < request.form->size(); ++i) {
    if (const auto& path = (*request.form)[i].path) paths.emplace_back(itemName("form", i) + ".path", *path);
  }
  return paths;
}

bool needsFolder(const Content& content) {
  return content.dataInFile() || (!content.files.empty() && content.request.fileMode != FileMode::Reference);
}

bool holdsBlob(const Content& content) {
  return !content.files.empty() && content.files[0].modifiedNs == SourceFile::kFromVersion9;
}

WifiRule wifiRuleOf(const Request& request) {
  if (!request.wifiOnly) return WifiRule::QueueSetting;
  return *request.wifiOnly ? WifiRule::WifiOnly : WifiRule::AnyNetwork;
}

Rank rankOf(const Request& request, std::int64_t bytes) {
  if (request.priority == Priority::Normal) return Rank::Normal;
  return bytes >= kLargeBytes ? Rank::HighAndLarge : Rank::High;
}

}  // namespace

Submission::Submission(Request checked, const BodyFiles& bodyFiles)
    : id(std::exchange(checked.id, std::nullopt)),
      key(std::exchange(checked.key, Request().key)),
      vars(std::exchange(checked.vars, {})),
      data(std::exchange(checked.data, std::nullopt)),
      parts(std::exchange(checked.parts, {})),
      files(bodyFiles) {
  content.request = std::move(checked);
  if (data) content.dataBytes = std::ssize(data->str());
  content.partCount = static_cast<int>(parts.size());
  copiesFirst =
      std::ranges::any_of(pathsOf(content.request), [](const auto& file) { return isContentUri(file.second); });
  if (copiesFirst && content.request.fileMode == FileMode::Reference) content.request.fileMode = FileMode::Copy;
}

void Submission::discardStaged() noexcept {
  if (stagedFolder) files.remove(*stagedFolder);
  stagedFolder.reset();
}

std::optional<std::string> Intake::enqueue(const std::shared_ptr<Submission>& submission) {
  Submission& given = *submission;
  if (given.staging) return std::nullopt;
  // The queue may still hold the bytes of a URI whose grant has ended.
  const bool uriGone = given.copiesFirst && given.stagingError && given.stagingError->code() == ErrorCode::FileMissing;
  if (given.stagingError && !uriGone) throw Error(*given.stagingError);
  context_.store.requireReserves();
  if (given.seq == 0) given.seq = context_.store.requests.reserveSeq();

  const auto stored = given.id ? context_.store.requests.find(*given.id) : std::nullopt;
  if (given.copiesFirst && !given.stagedFolder && !uriGone) {
    examineFiles(given, storedContent(stored));
    stage(submission);
    return std::nullopt;
  }
  const Comparison comparison = examine(given, stored);
  // A row of version 9 has no result to deliver again, whatever its state.
  const SameId action =
      stored ? onSameId(stored->legacy() ? State::Cancelled : stored->state, comparison.sameBody) : SameId::Replace;

  if (stored && action == SameId::Redeliver) {
    context_.store.journal.repeat(stored->id, stored->generation);
    context_.announcer.resultJournaled();
    if (comparison.filesKept) removeSourcesAfterCommit(given.content, stored->folder);
    return stored->id;
  }
  if (comparison.missing && !comparison.filesKept) throw Error(*comparison.missing);
  if (stored && action == SameId::RefuseRunning) {
    throw Error(ErrorCode::Running,
                "id: " + inQuotes(stored->id) + " is being sent with another body; cancel it first");
  }
  if (!given.content.files.empty()) checkPartsCoverFile(given.parts, given.content.files[0].size);
  if (!comparison.filesKept && needsFolder(given.content) && !given.stagedFolder) {
    stage(submission);
    return std::nullopt;
  }

  Record record = prepareRecord(given, stored, action);
  if (!comparison.filesKept) takeStagedFolder(submission, record);
  given.content.ownsFiles = record.folder && !given.content.files.empty();
  if (action == SameId::Update && comparison.stored) {
    // Its attempts so far carried this key.
    given.content.request.idempotencyKey = comparison.stored->request.idempotencyKey;
    given.content.request.omitIdempotencyKey = comparison.stored->request.omitIdempotencyKey;
  }
  write(given, record);
  // A new request for an origin that is down deserves an early probe, but a stream of them must not hammer it.
  origins_.probeWithin(record.group.origin, std::chrono::seconds(action == SameId::Replace ? 10 : 0));
  removeSourcesAfterCommit(given.content, record.folder);
  return record.id;
}

Intake::Comparison Intake::examine(Submission& submission, const std::optional<Record>& record) {
  Comparison comparison{storedContent(record)};
  if (record && comparison.stored && holdsBlob(*comparison.stored)) {
    // As version 9 sent every part.
    if (!submission.namesMethod && !submission.parts.empty()) submission.content.request.method = Method::Put;
    const bool unsent = record->state != State::Completed && context_.files.intact(*record, *comparison.stored);
    if (record->legacy() || unsent) return compareWithBlob(submission, *record, *comparison.stored);
  }
  // Once the files are copied, the copies are what counts.
  if (!submission.stagedFolder) comparison.missing = examineFiles(submission, comparison.stored);
  if (record) compare(submission, *record, comparison);
  return comparison;
}

std::optional<Content> Intake::storedContent(const std::optional<Record>& record) {
  try {
    return record ? std::optional(context_.store.contents.load(record->seq)) : std::nullopt;
  } catch (const DamagedRow&) {
    return std::nullopt;  // Nothing equals it, so the submission replaces it.
  }
}

/// A source that is gone counts as unchanged since the stored request was made. The refusal that it would
/// otherwise cause is returned, not thrown, as the queue may still hold its bytes.
std::optional<Error> Intake::examineFiles(Submission& submission, const std::optional<Content>& stored) {
  std::optional<Error> missing;
  std::vector<SourceFile>& files = submission.content.files;
  files.clear();
  for (const auto& [field, path] : pathsOf(submission.content.request)) {
    const bool known = stored && files.size() < stored->files.size() && stored->files[files.size()].path == path;
    if (isContentUri(path)) {
      if (submission.stagingError) missing = submission.stagingError;
      if (submission.stagingError && !known) throw Error(*submission.stagingError);
      files.push_back(submission.stagingError ? stored->files[files.size()] : SourceFile{path});
      continue;
    }
    try {
      const FileInfo info = context_.environment.disk.open(path)->info();
      if (!info.regular) throw Error(ErrorCode::FileMissing, field + ": " + inQuotes(path) + " is not a regular file");
      files.push_back({path, info.size, info.modifiedNs});
    } catch (const DiskError& error) {
      missing = Error(ErrorCode::FileMissing, field + ": cannot read " + inQuotes(path) + ": " + error.cause());
      if (!known || error.number() != ENOENT) throw Error(*missing);
      files.push_back(stored->files[files.size()]);
    }
  }
  return missing;
}

void Intake::compare(const Submission& submission, const Record& record, Comparison& comparison) {
  if (!comparison.stored) return;
  const Content& stored = *comparison.stored;
  const Content& given = submission.content;
  ContentTable& contents = context_.store.contents;
  if (stored.files != given.files || stored.dataBytes != given.dataBytes) return;
  try {
    if (const auto& data = submission.data) {
      const bool same = stored.dataInFile() ? context_.files.dataEquals(record, stored, data->str())
                                            : contents.inlineData(record.seq) == data->str();
      if (!same) return;
    }
    comparison.filesKept = context_.files.intact(record, stored);
    comparison.sameBody = sameTarget(stored.request, contents.parts(record.seq), given.request, submission.parts);
  } catch (const DamagedRow&) {
    comparison.sameBody = false;
  }
}

/// Version 9's blob may be the only copy of a file, so an enqueue either sends it or is refused.
Intake::Comparison Intake::compareWithBlob(Submission& submission, const Record& record, const Content& stored) {
  const Request& request = submission.content.request;
  const auto isOtherFile = [&](const std::string& path) {
    return context_.environment.disk.info(path) && !context_.files.holdsNothingBut(record.folder.value_or(""), path);
  };
  if (!request.file || isOtherFile(*request.file)) {
    refuse("id",
           inQuotes(record.id) + " holds the bytes of a version 9 upload, and this body is another; cancel it first");
  }
  if (!context_.files.intact(record, stored)) {
    throw Error(ErrorCode::FileMissing, "file: the bytes of " + inQuotes(record.id) +
                                            " are not in the queue; run the import again, or cancel it");
  }
  submission.content.files = {{*request.file, record.totalBytes, SourceFile::kFromVersion9}};
  const std::vector<Part> parts = context_.store.contents.parts(record.seq);
  // A completion call needs every part's ETag, and version 9 kept none.
  const bool goesOn = record.legacy() ? !parts.empty() && !request.complete && sameParts(parts, submission.parts)
                                      : sameTarget(stored.request, parts, request, submission.parts);
  return {.stored = stored, .sameBody = goesOn, .filesKept = true};
}

void Intake::stage(const std::shared_ptr<Submission>& submission) {
  const std::string name = context_.files.newName();
  context_.inbox.offload(
      [this, submission, name] {
        const std::string_view data = submission->data ? std::string_view(submission->data->str()) : "";
        context_.files.stage(name, submission->content, data, context_.inbox.closing);
      },
      [this, submission, name](const std::optional<Error>& error) {
        submission->staging = false;
        submission->stagingError = error;
        if (!error) submission->stagedFolder = name;
        commands_.lookAgain();
      });
  submission->staging = true;
}

void Intake::takeStagedFolder(const std::shared_ptr<Submission>& submission, Record& record) {
  ledger_.removeFolderAfterCommit(std::exchange(record.folder, submission->stagedFolder));
  // Files whose row is lost with a damaged WAL are swept, so the row leaves the WAL as soon as the queue is quiet.
  if (record.folder) context_.store.markForScrub();
  context_.turn.afterCommit.emplace_back([submission] { submission->stagedFolder.reset(); });
}

Record Intake::prepareRecord(const Submission& submission, const std::optional<Record>& stored, SameId action) {
  const Request& request = submission.content.request;
  Record record = stored.value_or(Record());
  if (stored) context_.store.markForScrub();
  if (stored && action == SameId::Replace) {
    // A replacement keeps its place in a lane that it holds. Any other goes to the back of the queue.
    if (request.lane && stored->heldLane() == request.lane) {
      ledger_.cancelTasks(record.seq);
      context_.store.contents.erase(record.seq);
    } else {
      ledger_.retire(record);
      record = {};
      record.folder = stored->folder;
    }
    record.acceptedBytes = 0;
    record.uploadState.clear();
  }

  if (!record.stored) record.seq = submission.seq;
  record.id = submission.id ? *submission.id : context_.environment.random.uuid(context_.turn.now);
  record.key = submission.key;
  record.continueOnError = request.continueOnError;
  record.sharedHeaders = request.sharedHeaders;
  record.noNotification = request.noNotification;
  record.expiresAt = request.expiresAt.value_or(context_.turn.now);
  record.group.origin = Url::parse(submission.parts.empty() ? request.url : submission.parts[0].url).origin;
  record.group.wifi = wifiRuleOf(request);
  ++record.credentials;

  const bool goesOn = record.state == State::Running && !context_.conditions().paused(record.key);
  if (goesOn) return record;
  record.lane = request.lane;
  if (action == SameId::Update) {
    ledger_.endWait(record);
  } else {
    ledger_.beginGeneration(record);
  }
  const bool changesLane = stored && stored->lane != record.lane;
  if (record.state == State::Paused || changesLane) ledger_.cancelTasks(record.seq);
  return record;
}

void Intake::write(const Submission& submission, Record& record) {
  const Content& content = submission.content;
  record.totalBytes = payloadBytes(record, content, context_.files);
  record.group.rank = rankOf(content.request, record.totalBytes);
  ledger_.save(record, &submission.vars);
  ContentTable& contents = context_.store.contents;
  contents.write(record.seq, content, submission.data, submission.vars);
  for (std::size_t i = 0; i < submission.parts.size(); ++i)
    contents.writePart(record.seq, static_cast<int>(i), submission.parts[i]);
}

void Intake::removeSourcesAfterCommit(const Content& content, const std::optional<std::string>& folder) {
  if (content.request.fileMode != FileMode::Move || !folder) return;
  context_.turn.afterCommit.emplace_back(
      [this, content, name = *folder] { context_.files.removeSources(name, content); });
}

}  // namespace outbox
