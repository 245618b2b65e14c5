#pragma once

#include <memory>
#include <optional>

#include "queue/ledger.h"
#include "queue/origins.h"
#include "rules/same_id.h"

namespace outbox {

/// A checked request on its way into the store.
struct Submission {
  /// `checked` comes from checkedRequest().
  Submission(Request checked, const BodyFiles& bodyFiles);
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission() { discardStaged(); }
  /// Removes the staged folder, unless a row has taken it.
  void discardStaged() noexcept;

  std::optional<std::string> id;
  std::string key;
  JsonText vars;
  std::optional<JsonText> data;
  std::vector<Part> parts;
  Content content;
  bool namesMethod = true;  ///< False if the method is the default.
  /// A source is a content:// URI. Nothing is known of one before it is copied, so the copy comes first.
  bool copiesFirst = false;

  std::int64_t seq = 0;  ///< Its place in the queue, which a slow copy does not cost it.
  std::optional<std::string> stagedFolder;
  bool staging = false;
  std::optional<Error> stagingError;
  const BodyFiles& files;
};

/// Stores new requests, and applies the same-id rules.
class Intake {
 public:
  Intake(Context& context, Ledger& ledger, Origins& origins, Commands& commands)
      : context_(context), ledger_(ledger), origins_(origins), commands_(commands) {}

  /// The request's id, or unset while its files are being copied. Throws a refusal.
  std::optional<std::string> enqueue(const std::shared_ptr<Submission>& submission);

 private:
  /// How a submission relates to the stored request with its id.
  struct Comparison {
    std::optional<Content> stored{};
    bool sameBody = false;
    bool filesKept = false;          ///< The stored folder holds all that the submission needs.
    std::optional<Error> missing{};  ///< A source is gone.
  };

  Comparison examine(Submission& submission, const std::optional<Record>& record);
  std::optional<Content> storedContent(const std::optional<Record>& record);
  std::optional<Error> examineFiles(Submission& submission, const std::optional<Content>& stored);
  void compare(const Submission& submission, const Record& record, Comparison& comparison);
  Comparison compareWithBlob(Submission& submission, const Record& record, const Content& stored);
  void stage(const std::shared_ptr<Submission>& submission);
  void takeStagedFolder(const std::shared_ptr<Submission>& submission, Record& record);
  Record prepareRecord(const Submission& submission, const std::optional<Record>& stored, SameId action);
  void write(const Submission& submission, Record& record);
  void removeSourcesAfterCommit(const Content& content, const std::optional<std::string>& folder);

  Context& context_;
  Ledger& ledger_;
  Origins& origins_;
  Commands& commands_;
};

}  // namespace outbox
