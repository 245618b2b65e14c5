#pragma once

#include "queue/request_writer.h"

namespace outbox {

/// Takes a submission into the store: it looks at its files, has them copied, and makes its Enqueued event.
class Intake {
 public:
  Intake(Turn& turn, Store& store, BodyFiles& files, Random& random, Inbox& inbox, RequestWriter& writer)
      : turn_(turn), store_(store), files_(files), random_(random), inbox_(inbox), writer_(writer) {}

  /// The request's id, or unset while its files are being copied. Throws a refusal.
  std::optional<std::string> enqueue(const std::shared_ptr<Submission>& submission);

 private:
  std::optional<Content> contentOf(const Record& record);
  Submission::Comparison compare(Submission& given, const Record& stored);
  RecordTerms termsOf(const Submission& given);
  std::nullopt_t stage(const std::shared_ptr<Submission>& submission);

  Turn& turn_;
  Store& store_;
  BodyFiles& files_;
  Random& random_;
  Inbox& inbox_;
  RequestWriter& writer_;
};

}  // namespace outbox
