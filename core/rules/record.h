#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "outbox/request.h"
#include "outbox/status.h"
#include "rules/clock.h"

namespace outbox {

// The numbers of these two are stored.
enum class WifiRule { QueueSetting = 0, WifiOnly = 1, AnyNetwork = 2 };
enum class Rank { Normal = 0, HighAndLarge = 1, High = 2 };

/// A transfer of this size or more is one that a high-priority request does not wait behind.
constexpr std::int64_t kLargeBytes = 1 << 20;

/// Requests that the same things hold back. Of each route only the oldest needs a look.
struct Route {
  std::string origin;
  WifiRule wifi = WifiRule::QueueSetting;
  Rank rank = Rank::Normal;
  std::string credential{};  ///< Empty for none.
  std::string service{};     ///< The request's key. Empty if it was stored in format 1.
  bool retrying = false;     ///< Record::setbacks is above 0.

  [[nodiscard]] bool secure() const { return origin.starts_with("https:"); }
  auto operator<=>(const Route&) const = default;
};

/// What an enqueue says of a request. Another enqueue with its id replaces all of it.
struct RecordTerms {
  std::string id;
  std::string key;
  Route route;
  std::optional<std::string> lane;
  bool continueOnError = false;
  bool sharedHeaders = true;
  bool noNotification = false;
  std::optional<std::string> folder;  ///< Where its files are, if the queue keeps any.
  Deadline deadline;
  Duration lifetime{};  ///< What a retry after the deadline gets. 0 if that is not known.
  std::int64_t totalBytes = 0;
  bool dependent = false;  ///< It has `after` or `inputs`.
  Duration keepResponse{};
  std::string group;   ///< Empty for none.
  bool saves = false;  ///< It has `saveTo`.

  /// The size of a download is not known beforehand.
  [[nodiscard]] bool large() const { return saves || totalBytes >= kLargeBytes; }
  bool operator==(const RecordTerms&) const = default;
};

/// How much of a download is there.
struct Received {
  std::int64_t bytes = 0;
  std::optional<std::int64_t> expected{};
  bool operator==(const Received&) const = default;
};

/// The small, often changed half of a stored request. decide() makes every change to it.
struct Record : RecordTerms {
  std::int64_t seq = 0;  ///< Its place in enqueue order.
  /// Random, so that a task of a request that is long gone matches nothing.
  std::int64_t generation = 0;
  std::string idempotencyKey;

  State state = State::Queued;
  bool parked = false;                ///< Kept through a pause.
  std::optional<Time> nextAttemptAt;  ///< In steady time.
  Time updatedAt;
  int attempts = 0;
  int streak = 0;                     ///< Failures since the last progress.
  int setbacks = 0;                   ///< The last of those in a row that may be its service's fault.
  std::vector<int> transientRetries;  ///< Spent so far, for each `retry.transient` rule.
  int revision = 0;                   ///< Grows with each change of headers or URLs.
  std::int64_t refusedToken = 0;      ///< The number of its credential's token that it was last refused with.
  int tokenRefusals = 0;              ///< Since the last progress, one for each token.
  std::optional<LastError> lastError;
  std::optional<std::string> requestId;
  std::int64_t acceptedBytes = 0;
  std::string uploadState;  ///< The upload protocol's own, or a download's.
  Received received;        ///< Only what is flushed, and can be resumed.
  bool unanswered = false;  ///< Since the last progress, an attempt went out whose answer never came.
  int conflicts = 0;        ///< The retries that a 409 has had because of that.

  int awaited = 0;        ///< Earlier requests that it waits for. At 0 it has the values of all its inputs.
  int renewals = 0;       ///< How often they ran again for it.
  int reruns = 0;         ///< How often in a row it ran again for others.
  bool followed = false;  ///< Another request has depended on it.
  bool hidden = false;    ///< It is completed and acknowledged, and only kept in case it has to run again.

  // RequestWriter keeps these three, which place it among other rows.
  bool behind = false;              ///< Another request has its lane.
  std::int64_t resultPosition = 0;  ///< Where the journal put this generation's result.
  bool listed = false;              ///< As RequestTable::listsNew has it.

  /// A read-only row that the version 9 import made. It has no generation, no result and no task.
  [[nodiscard]] bool legacy() const { return generation == 0; }
  [[nodiscard]] bool live() const {
    return state != State::Completed && state != State::Error && state != State::Cancelled;
  }
  /// Only its route's conditions and a slot stand between it and the transport.
  [[nodiscard]] bool ready() const { return state == State::Queued && !nextAttemptAt && !behind && awaited == 0; }
  [[nodiscard]] bool awaitsOthers() const { return awaited > 0 && live(); }
  [[nodiscard]] std::optional<Route> readyIn() const { return ready() ? std::optional(route) : std::nullopt; }
  /// The lane in which later requests wait for this one.
  [[nodiscard]] std::optional<std::string> heldLane() const {
    return live() || (state == State::Error && !continueOnError) ? lane : std::nullopt;
  }
  bool operator==(const Record&) const = default;
};

/// One run of a request, with its own result.
struct Generation {
  std::int64_t number = 0;
  std::string idempotencyKey{};
};

/// How far an upload or a download has come.
struct UploadProgress {
  static UploadProgress of(const Record& record) { return {record.acceptedBytes, record.uploadState, record.received}; }

  std::int64_t acceptedBytes = 0;
  std::string state{};
  Received received{};
  std::optional<std::pair<int, PartResult>> acceptedPart{};  ///< Just now.
};

/// A file as it was at the enqueue.
struct SourceFile {
  /// In place of a time: the bytes are version 9's blob, whose source is long gone.
  static constexpr std::int64_t kFromVersion9 = INT64_MIN;
  /// The same for a file that version 10 had taken.
  static constexpr std::int64_t kFromVersion10 = INT64_MIN + 1;

  std::string path;
  std::int64_t size = 0;
  std::int64_t modifiedNs = 0;
  bool operator==(const SourceFile&) const = default;
};

/// The large, seldom changed half.
struct Content {
  /// Without id, key, vars, payload and parts, which are stored apart and read when needed.
  Request request;
  /// `file`, or the form's files in order.
  std::vector<SourceFile> files;
  /// The record's folder holds copies of `files`.
  bool ownsFiles = false;
  /// Set if the body is a payload (rules/payload.h).
  std::optional<std::int64_t> dataBytes;
  int partCount = 0;

  /// A larger payload is a file in the record's folder, and streams from there.
  static constexpr std::int64_t kInlineDataBytes = 64 << 10;
  [[nodiscard]] bool dataInFile() const { return dataBytes.value_or(0) > kInlineDataBytes; }
};

}  // namespace outbox
