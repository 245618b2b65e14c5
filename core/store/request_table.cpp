#include "store/request_table.h"

#include <algorithm>
#include <set>

#include "codec/field.h"

namespace outbox {
namespace {

// A request that a damaged index names again and again would keep the queue in a loop, so its row has to agree.
constexpr std::string_view kBadIndex = "an index disagrees with its table";
constexpr std::string_view kBadOrder = "the requests are out of order";

template <class Enum>
Enum atMost(int stored, Enum last, Enum otherwise) {
  return stored >= 0 && stored <= static_cast<int>(last) ? static_cast<Enum>(stored) : otherwise;
}

std::vector<int> readCounts(const std::optional<std::string>& json) {
  try {
    return json ? fromJson<std::vector<int>>(*json) : std::vector<int>();
  } catch (const Error&) {
    return {};  // The worst that follows is a few more retries.
  }
}

/// Reads a `SELECT *`, in the order of the schema. Format 1's rows read too, for as long as an upgrade takes.
Record readRecord(Query& row) {
  Record r;
  row.read(r.seq, r.id, r.key, r.route.origin, r.route.wifi, r.route.rank, r.lane, r.continueOnError, r.sharedHeaders,
           r.noNotification, r.folder, r.generation, r.idempotencyKey);
  r.route.wifi = atMost(static_cast<int>(r.route.wifi), WifiRule::AnyNetwork, WifiRule::QueueSetting);
  r.route.rank = atMost(static_cast<int>(r.route.rank), Rank::High, Rank::Normal);
  r.state = atMost(row.get<int>(), State::Cancelled, State::Error);
  row.read(r.parked, r.behind, r.nextAttemptAt, r.deadline.at, r.updatedAt, r.attempts, r.streak, r.revision,
           r.requestId, r.acceptedBytes, r.totalBytes, r.uploadState);
  r.transientRetries = readCounts(row.get<std::optional<std::string>>());
  const auto errorKind = row.get<std::optional<int>>();
  LastError error;
  std::optional<std::string> heldLane;
  row.read(error.message, error.httpCode, heldLane, r.deadline.fromLifetime, r.lifetime, r.resultPosition,
           r.route.credential, r.refusedToken, r.tokenRefusals, r.dependent, r.keepResponse, r.awaited, r.renewals,
           r.followed, r.hidden, r.reruns, r.group, error.responseBody, r.listed, r.saves, r.received.bytes,
           r.received.expected, r.unanswered, r.conflicts, r.route.service, r.setbacks);
  r.route.retrying = r.setbacks > 0;
  if (errorKind) {
    error.kind = atMost(*errorKind, ErrorKind::Input, ErrorKind::Unknown);
    r.lastError = std::move(error);
  }
  return r;
}

std::optional<Record> onlyRecord(Query row) { return row.next() ? std::optional(readRecord(row)) : std::nullopt; }

}  // namespace

template <class... Arguments>
void RequestTable::confirm(const char* sql, const Arguments&... arguments) {
  database_.require(database_.first<int>(sql, arguments...).has_value(), kBadIndex);
}

RequestTable::RequestTable(Database& database, std::size_t remembered)
    : database_(database),
      recent_(remembered),
      lastSeq_(database.first<std::int64_t>("SELECT max(seq) FROM requests").value_or(0)) {}

void RequestTable::invalidate() {
  for (Record& record : recent_) record.seq = 0;
}

Record* RequestTable::known(std::int64_t seq) {
  if (recent_.empty() || seq == 0) return nullptr;
  Record& record = recent_[static_cast<std::size_t>(seq) % recent_.size()];
  return record.seq == seq ? &record : nullptr;
}

void RequestTable::remember(const Record& record) {
  if (!recent_.empty()) recent_[static_cast<std::size_t>(record.seq) % recent_.size()] = record;
}

std::optional<Record> RequestTable::load(std::int64_t seq) {
  if (const Record* record = known(seq)) return *record;
  auto record = onlyRecord(database_.query("SELECT * FROM requests WHERE seq = ?", seq));
  if (record) remember(*record);
  return record;
}

std::optional<Record> RequestTable::find(const std::string& id) {
  const auto seq = database_.first<std::int64_t>("SELECT seq FROM requests WHERE id = ?", id);
  if (!seq) return std::nullopt;
  auto record = load(*seq);
  database_.require(record && record->id == id, kBadIndex);
  return record;
}

void RequestTable::write(const Record& record, bool isNew) {
  if (!isNew && writeProgress(record)) return;
  writeWhole(record, isNew);
  if (isNew || known(record.seq) != nullptr) remember(record);
}

bool RequestTable::writeProgress(const Record& record) {
  const auto progressOf = [](auto& r) {
    return std::tie(r.state, r.updatedAt, r.attempts, r.requestId, r.idempotencyKey, r.acceptedBytes, r.resultPosition);
  };
  Record* stored = known(record.seq);
  if (stored == nullptr || stored->heldLane() != record.heldLane()) return false;
  progressOf(*stored) = progressOf(record);
  if (*stored != record) return false;
  const Record& r = record;
  return database_.run(
             "UPDATE requests SET state = ?, updated_at = ?, attempts = ?, request_id = ?, idempotency_key = ?,"
             " accepted_bytes = ?, result_position = ? WHERE seq = ?",
             r.state, r.updatedAt, r.attempts, r.requestId, r.idempotencyKey, r.acceptedBytes, r.resultPosition,
             r.seq) > 0;
}

void RequestTable::writeWhole(const Record& record, bool isNew) {
  constexpr const char* kInsert =
      "INSERT INTO requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,"
      " ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, ?28, ?29, ?30, ?31, ?32, ?33, ?34, ?35, ?36, ?37,"
      " ?38, ?39, ?40, ?41, ?42, ?43, ?44, ?45, ?46, ?47, ?48, ?49, ?50, ?51, ?52, ?53, ?54)";
  constexpr const char* kUpdate =
      "UPDATE requests SET key = ?3, origin = ?4, wifi = ?5, rank = ?6, lane = ?7, continue_on_error = ?8,"
      " shared_headers = ?9, no_notification = ?10, folder = ?11, generation = ?12, idempotency_key = ?13,"
      " state = ?14, parked = ?15, behind = ?16, next_attempt_at = ?17, expires_at = ?18, updated_at = ?19,"
      " attempts = ?20, streak = ?21, credentials = ?22, request_id = ?23, accepted_bytes = ?24, total_bytes = ?25,"
      " upload_state = ?26, transient_retries = ?27, error_kind = ?28, error_message = ?29, error_status = ?30,"
      " held_lane = ?31, from_lifetime = ?32, lifetime = ?33, result_position = ?34, credential = ?35,"
      " refused_token = ?36, token_refusals = ?37, dependent = ?38, keep_response = ?39, awaited = ?40,"
      " renewals = ?41, followed = ?42, hidden = ?43, reruns = ?44, group_name = ?45, error_body = ?46, listed = ?47,"
      " saves = ?48, received_bytes = ?49, expected_bytes = ?50, unanswered = ?51, conflicts = ?52,"
      " service = ?53, setbacks = ?54 WHERE seq = ?1";
  const Record& r = record;
  const auto retries = r.transientRetries.empty() ? std::nullopt : std::optional(toJson(r.transientRetries));
  const LastError error = r.lastError.value_or(LastError());
  const auto errorKind = r.lastError ? std::optional(error.kind) : std::nullopt;
  database_.run(isNew ? kInsert : kUpdate, r.seq, r.id, r.key, r.route.origin, r.route.wifi, r.route.rank, r.lane,
                r.continueOnError, r.sharedHeaders, r.noNotification, r.folder, r.generation, r.idempotencyKey, r.state,
                r.parked, r.behind, r.nextAttemptAt, r.deadline.at, r.updatedAt, r.attempts, r.streak, r.revision,
                r.requestId, r.acceptedBytes, r.totalBytes, r.uploadState, retries, errorKind, error.message,
                error.httpCode, r.heldLane(), r.deadline.fromLifetime, r.lifetime, r.resultPosition, r.route.credential,
                r.refusedToken, r.tokenRefusals, r.dependent, r.keepResponse, r.awaited, r.renewals, r.followed,
                r.hidden, r.reruns, r.group, error.responseBody, r.listed, r.saves, r.received.bytes,
                r.received.expected, r.unanswered, r.conflicts, r.route.service, r.setbacks);
}

void RequestTable::erase(std::int64_t seq) {
  if (Record* record = known(seq)) record->seq = 0;
  database_.run("DELETE FROM requests WHERE seq = ?", seq);
}

bool RequestTable::listsNew(std::int64_t seq) {
  if (const Record* before = known(seq - 1); before != nullptr && before->listed) return true;
  // It takes after the record that follows it, or after a listed one before it. Otherwise the queue's length decides.
  return database_.first<int>(
             "SELECT coalesce((SELECT listed FROM requests WHERE seq > ? ORDER BY seq LIMIT 1),"
             " (SELECT nullif(listed, 0) FROM requests ORDER BY seq DESC LIMIT 1),"
             " (SELECT 1 FROM requests NOT INDEXED LIMIT 1 OFFSET ?), 0)",
             seq, shortQueue - 1) != 0;
}

std::vector<Record> RequestTable::scan(std::int64_t after, std::int64_t limit, const Scan& wanted) {
  // Format 1 has no column `listed`.
  constexpr const char* kOfAll =
      "SELECT * FROM requests NOT INDEXED WHERE seq > ?1 AND (?2 IS NULL OR key = ?2)"
      " AND (?3 = 0 OR ?3 >> state & 1) ORDER BY seq LIMIT ?4";
  constexpr const char* kUpToListed =
      "SELECT * FROM requests NOT INDEXED WHERE seq > ?1 AND (listed OR (?2 IS NULL OR key = ?2)"
      " AND (?3 = 0 OR ?3 >> state & 1)) ORDER BY seq LIMIT ?4";
  std::vector<Record> records;
  Query rows = database_.query(wanted.onlyUnlisted ? kUpToListed : kOfAll, after, wanted.key, wanted.states, limit);
  while (rows.next()) {
    Record record = readRecord(rows);
    if (wanted.onlyUnlisted && record.listed) break;
    database_.require(record.seq > after, kBadOrder);
    after = records.emplace_back(std::move(record)).seq;
  }
  return records;
}

std::vector<std::int64_t> RequestTable::parkedOf(const std::string& credential, std::int64_t after, int limit) {
  auto seqs = database_.column<std::int64_t>(
      "SELECT seq FROM requests INDEXED BY requests_parked"
      " WHERE parked AND credential != '' AND credential = ? AND seq > ? ORDER BY seq LIMIT ?",
      credential, after, limit);
  database_.require(seqs.empty() || seqs.back() > after, kBadIndex);
  return seqs;
}

/// A cheap first question, as each turn asks after waits and most find none.
bool RequestTable::anyWaits() {
  return database_
      .first<int>("SELECT 1 FROM requests INDEXED BY requests_waiting WHERE state = 0 AND next_attempt_at IS NOT NULL")
      .has_value();
}

std::array<std::optional<Time>, 3> RequestTable::nextWaitEnds() {
  const auto earliest = [&](WifiRule wifi) {
    return database_.first<Time>(
        "SELECT next_attempt_at FROM requests INDEXED BY requests_waiting"
        " WHERE state = 0 AND next_attempt_at IS NOT NULL AND wifi = ? ORDER BY next_attempt_at LIMIT 1",
        wifi);
  };
  if (!anyWaits()) return {};
  return {earliest(WifiRule::QueueSetting), earliest(WifiRule::WifiOnly), earliest(WifiRule::AnyNetwork)};
}

std::vector<std::int64_t> RequestTable::waitsEndedBy(Time time, int limit) {
  if (!anyWaits()) return {};
  auto seqs = database_.column<std::int64_t>(
      "SELECT seq FROM requests INDEXED BY requests_waiting"
      " WHERE state = 0 AND next_attempt_at IS NOT NULL AND wifi IN (0, 1, 2) AND next_attempt_at <= ? LIMIT ?",
      time, limit);
  for (const std::int64_t seq : seqs) {
    confirm("SELECT 1 FROM requests WHERE seq = ? AND state = 0 AND next_attempt_at <= ?", seq, time);
  }
  return seqs;
}

std::vector<std::int64_t> RequestTable::earliestWaits(int limit) {
  std::vector<std::int64_t> seqs;
  for (const WifiRule wifi : {WifiRule::QueueSetting, WifiRule::WifiOnly, WifiRule::AnyNetwork}) {
    std::ranges::copy(
        database_.column<std::int64_t>(
            "SELECT seq FROM requests INDEXED BY requests_waiting"
            " WHERE state = 0 AND next_attempt_at IS NOT NULL AND wifi = ? ORDER BY next_attempt_at LIMIT ?",
            wifi, limit),
        std::back_inserter(seqs));
  }
  return seqs;
}

std::vector<std::int64_t> RequestTable::running() {
  return database_.column<std::int64_t>(
      "SELECT seq FROM requests INDEXED BY requests_live"
      " WHERE state <= 2 AND (from_lifetime OR state = 1) AND from_lifetime IN (0, 1) AND (state != 1) = 0");
}

std::optional<Time> RequestTable::nextDeadline(const Now& now) {
  std::optional<Time> next;
  // With IN, SQLite would build a table at each call.
  for (const bool waits : {false, true}) {
    const auto ofLifetime = database_.first<Time>(
        "SELECT expires_at FROM requests INDEXED BY requests_live WHERE state <= 2 AND (from_lifetime OR state = 1)"
        " AND from_lifetime = 1 AND (state != 1) = ? ORDER BY expires_at LIMIT 1",
        waits);
    if (ofLifetime) keepEarlier(next, Deadline{*ofLifetime, true}.steady(now));
  }
  const auto named = database_.first<Time>(
      "SELECT min(expires_at) FROM requests INDEXED BY requests_expiring WHERE state <= 2 AND from_lifetime = 0");
  if (named) keepEarlier(next, Deadline{*named}.steady(now));
  return next;
}

std::vector<std::int64_t> RequestTable::expiredBy(const Now& now, int limit) {
  const Time ofLifetime = Deadline::after({}, now).at;
  auto seqs = database_.column<std::int64_t>(
      "SELECT seq FROM requests INDEXED BY requests_live WHERE state <= 2 AND (from_lifetime OR state = 1)"
      " AND from_lifetime = 1 AND (state != 1) = 0 AND expires_at <= ?1"
      " UNION ALL SELECT seq FROM requests INDEXED BY requests_live WHERE state <= 2 AND (from_lifetime OR state = 1)"
      " AND from_lifetime = 1 AND (state != 1) = 1 AND expires_at <= ?1"
      " UNION ALL SELECT seq FROM requests INDEXED BY requests_expiring"
      " WHERE state <= 2 AND from_lifetime = 0 AND expires_at <= ?2 LIMIT ?3",
      ofLifetime, now.wall, limit);
  for (const std::int64_t seq : seqs) {
    confirm("SELECT 1 FROM requests WHERE seq = ? AND state <= 2 AND expires_at <= iif(from_lifetime, ?, ?)", seq,
            ofLifetime, now.wall);
  }
  return seqs;
}

std::vector<std::int64_t> RequestTable::failedAndFollowed() {
  return database_.column<std::int64_t>(
      "SELECT seq FROM requests INDEXED BY requests_blocking WHERE state = 5 AND followed");
}

bool RequestTable::laneTaken(const std::string& lane) {
  return database_.first<int>("SELECT 1 FROM requests WHERE held_lane = ? AND behind = 0", lane).has_value();
}

std::optional<std::int64_t> RequestTable::nextInLane(const std::string& lane, std::int64_t after) {
  return database_.first<std::int64_t>(
      "SELECT seq FROM requests WHERE held_lane = ? AND behind = 1 AND seq > ? ORDER BY seq LIMIT 1", lane, after);
}

std::vector<std::string> RequestTable::orphansAmong(std::vector<std::string> folders) {
  std::erase_if(folders, [&](const std::string& folder) {
    return database_.first<int>("SELECT 1 FROM requests WHERE folder = ?", folder).has_value();
  });
  if (folders.empty()) return folders;
  // No file is deleted on the word of an index alone.
  const std::set<std::string> orphans(folders.begin(), folders.end());
  for (Query rows = database_.query("SELECT folder FROM requests NOT INDEXED WHERE folder IS NOT NULL"); rows.next();) {
    database_.require(!orphans.contains(rows.get<std::string>()), kBadIndex);
  }
  return folders;
}

}  // namespace outbox
