#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "outbox/options.h"
#include "outbox/reply.h"
#include "outbox/request.h"
#include "outbox/status.h"
#include "outbox/transport.h"

namespace outbox {

class Engine;
class EngineThread;

/// Keeps a listener attached. Once it is destroyed the listener is not running and never runs again, so
/// do not destroy it while holding a lock that the listener takes. It may outlive its Queue.
using Subscription = std::shared_ptr<void>;

/// iOS gives about 30 s to an app that leaves the front or is woken. This leaves time to hand over.
constexpr Duration kTimeBeforeSuspension = std::chrono::seconds(20);

/// A durable queue of HTTP requests in one folder.
///
/// Any thread may call it. A call that changes something answers once the change would survive a power
/// cut; calls made close together share one flush. Calls about one id or one lane take effect in the
/// order in which they were made.
class Queue {
 public:
  /// Opens the folder and takes up what an earlier process left. Throws Error: Locked if the folder has
  /// an owner, Storage if it cannot be used or was written by a newer release.
  Queue(Options options, std::unique_ptr<Transport> transport);

  /// Carries out the calls already made, stops transfers (they go on at the next start) and frees the
  /// folder. A call that still waits, for a copy or a result, is refused as Closed. Not from a callback.
  ~Queue();

  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  /// Stores the request and gives its id. Refusals: Invalid, FileMissing, Running, Storage.
  Reply<std::string> enqueue(Request request, const Defaults& defaults = {});

  /// Stores up to 10,000 requests, all or none, and gives their ids. They may refer to each other.
  Reply<std::vector<std::string>> enqueueAll(std::vector<Request> requests, const Defaults& defaults = {});

  /// A live request ends as cancelled. A settled one is removed with its bytes and its unacknowledged
  /// results. An unknown id is fine.
  Reply<> cancel(std::string id, CancelOptions options = {});
  /// cancel() for every request of these keys. Gives their number.
  Reply<std::int64_t> cancelAll(Keys keys = {}, CancelOptions options = {});

  /// Runs a failed or cancelled request again, keeping accepted parts, and ends the wait of a queued or
  /// parked one, even a wait that Retry-After set. Refuses an unknown id as Invalid.
  Reply<> retry(std::string id);
  /// retry() for every failed or waiting request of these keys. Gives their number.
  Reply<std::int64_t> retryAll(Keys keys = {});

  /// Stops and erases requests, results and tokens. When it answers, no file holds any of them.
  /// Without keys it erases every credential too.
  Reply<> clear(Keys keys = {});
  /// clear() for one account: its credential, and the requests and results that belong to it.
  Reply<> clearCredential(std::string name);

  /// Stores or replaces a credential, and lets its requests go on. Call it at a login, not at each start: the queue
  /// may hold a newer refresh token than the caller. Refusals: Invalid, Storage.
  Reply<> setCredential(std::string name, Credential credential);
  /// By name.
  Reply<std::vector<CredentialStatus>> credentials();
  /// A token for the program's own calls, refreshed first if it is about to expire or is the one that a server has
  /// `rejected`. It needs no run. Refusals: NeedsLogin, Refresh, Invalid.
  Reply<std::string> accessToken(std::string name, std::optional<std::string> rejected = {});
  /// When it answers, no file holds the tokens. Its requests stop, and wait. An unknown name is fine.
  Reply<> removeCredential(std::string name);
  /// Answers Listener::onRefreshWanted. It is dropped if the credential has had another token since.
  Reply<> finishRefresh(RefreshRequest request, RefreshAnswer answer);

  /// Both are stored, and give what is paused afterwards. A transfer under way stops, with no result.
  Reply<Pauses> pause(Keys keys = {});
  Reply<Pauses> resume(Keys keys = {});

  /// pause, resume, cancelAll, retryAll and clear for the requests of one Request::group. clearGroup also ends its
  /// pause and drops its summary.
  Reply<Pauses> pauseGroup(std::string group);
  Reply<Pauses> resumeGroup(std::string group);
  Reply<std::int64_t> cancelGroup(std::string group, CancelOptions options = {});
  Reply<std::int64_t> retryGroup(std::string group);
  Reply<> clearGroup(std::string group);

  /// Merges headers into stored requests, and into parts that carry the same name, and lets parked
  /// requests go on. Gives the number of requests.
  Reply<std::int64_t> updateHeaders(Headers patch, HeaderScope scope = {});
  /// The origins that updateHeaders would reach.
  Reply<std::vector<std::string>> origins(Keys keys = {});
  /// Replaces expired signed URLs, keeps accepted parts, and lets a parked request go on.
  Reply<> updateUrls(std::string id, UrlUpdate update);

  /// Stored. Request::wifiOnly overrides it.
  Reply<> setWifiOnly(bool wifiOnly);
  /// Replaces Options::concurrency. Transfers under way go on. Refused as Invalid unless it is from 1 to 256.
  Reply<> setConcurrency(int concurrency);

  /// Oldest first, read on the calling thread. It never waits for a flush. Throws Error (Storage).
  [[nodiscard]] std::vector<Row> rows(const RowFilter& filter = {}) const;
  /// The same, one row at a time, in constant memory.
  void eachRow(const RowFilter& filter, const std::function<void(Row)>& visit) const;
  /// Counts the rows, on the calling thread, at a cost that does not grow with the queue. For a group it also counts
  /// the completed and cancelled requests that were acknowledged, until 14 days after the group's last row is gone.
  [[nodiscard]] Summary summary(const std::optional<std::string>& group = {}) const;

  /// A page of unacknowledged results, oldest first. Each counts as delivered.
  Reply<std::vector<Result>> results(ResultFilter filter = {});
  /// The request's result, when it has one. Refused as Invalid if none can come.
  Reply<Result> wait(std::string id);
  /// Forgets results. A completed or cancelled request goes too; a failed one keeps its row and bytes.
  /// Unknown event ids are fine. While new results pour in, it waits up to 100 ms to share their flush.
  Reply<> acknowledge(std::vector<std::string> eventIds);

  /// Takes over what react-native-background-upload left in Android's filesDir or iOS's Application Support: the queue
  /// of version 10 or 11, and version 9's uploads as read-only rows of the key "legacy". docs/upgrading.md has the
  /// rules. Repeating it is harmless.
  Reply<ImportReport> importV9(const std::string& directory);

  [[nodiscard]] Subscription listen(Listener listener);
  /// The newest 50 warnings, oldest first. They are removed.
  Reply<std::vector<Diagnostic>> takeDiagnostics();

  /// Sends until the run ends, and answers once everything is stopped and flushed. An unfinished single
  /// body starts again in the next run; accepted parts are kept. A run that is under way hands its
  /// transfers over and answers Stopped.
  Reply<RunEnd> run(RunOptions options = {});
  /// Ends the run. Transfers get `grace` to finish.
  Reply<> stop(Duration grace = {});

  /// For hosts that know the network. Transfers that may not use it stop; a new network probes at once.
  void setNetwork(Network network);
  /// For hosts that hold back tasks made in the background: in front, those not started are made anew.
  /// With Capabilities::sendsInProcess, leaving the front counts as sendUntilSuspended(kTimeBeforeSuspension).
  void setForeground(bool foreground);
  Reply<Outlook> outlook();
  /// Answers when every outcome reported so far is flushed and the tasks that follow from it are made.
  /// With a transport that outlives the process, that includes the repair of tasks that the system has lost.
  Reply<> caughtUp();
  /// With Capabilities::sendsInProcess: the process is in the background, and can count on running for `timeLeft`. It
  /// sends small requests itself until then, and hands the unfinished ones to the system. Answers as caughtUp does,
  /// once the process has nothing more to send. Each call replaces the time of the last, so 0 hands over at once.
  Reply<> sendUntilSuspended(Duration timeLeft);

 private:
  friend class Engine;
  explicit Queue(Engine& engine);

  std::unique_ptr<EngineThread> thread_;
  Engine& engine_;
};

}  // namespace outbox
