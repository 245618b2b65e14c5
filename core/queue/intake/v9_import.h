#pragma once

#include "queue/request_writer.h"

namespace outbox {

/// Turns what version 9 left into read-only rows. The rows are committed first; then each blob is moved under
/// its row, and only then are version 9's files removed. So whatever a crash cuts short is still there for the
/// next import, which finishes it.
class V9Import {
 public:
  V9Import(Turn& turn, Store& store, BodyFiles& files, RequestWriter& writer)
      : turn_(turn), store_(store), files_(files), writer_(writer) {}

  /// In a durable turn. If the call says that it is `required`, a folder of neither layout is refused.
  ImportReport insertRows(const call::ImportV9& call, const Answer& answer);
  /// After that turn. Throws Error.
  void takeFiles(const std::string& id, const v9::Remains& remains, const std::atomic<bool>& closing);

 private:
  void insert(const std::string& id, const v9::Remains& remains);
  bool cameFrom(const Record& record, const v9::Remains& remains);

  Turn& turn_;
  Store& store_;
  BodyFiles& files_;
  RequestWriter& writer_;
};

/// Version 9's blob may be the only copy of a file, so an enqueue with its id either sends it or is refused. False if
/// the stored request holds no such blob that is still to be sent, and the usual comparison applies.
bool compareWithV9Blob(Submission& given, const Record& record, ContentTable& table,
                       Submission::Comparison& comparison);

}  // namespace outbox
