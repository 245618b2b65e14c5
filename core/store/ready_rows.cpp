#include "store/ready_rows.h"

// The conditions of the two indexes. The first has only requests of format 1, until they fail.
#define READY "state = 0 AND next_attempt_at IS NULL AND behind = 0 AND awaited = 0"
#define OF_FORMAT_1 \
  " FROM requests INDEXED BY requests_ready WHERE " READY " AND service = '' AND credential = '' AND setbacks = 0"
#define OF_FORMAT_2 \
  " FROM requests INDEXED BY requests_routes WHERE " READY " AND (service != '' OR credential != '' OR setbacks != 0)"
#define IN_ROUTE " AND origin = ?1 AND wifi = ?2 AND rank = ?3 AND credential = ?4 AND service = ?5"

namespace outbox {
namespace {

// A request that a damaged index names again and again would keep the queue in a loop, so its row has to agree.
constexpr std::string_view kBadReadyIndex = "an index disagrees with its table";

bool isOfFormat1(const Route& route) { return route.service.empty() && route.credential.empty() && !route.retrying; }

template <class... More>
Query queryIn(Database& database, const Route& route, const char* sql, const More&... more) {
  return database.query(sql, route.origin, route.wifi, route.rank, route.credential, route.service, more...);
}

}  // namespace

std::vector<Route> ReadyRows::routes() {
  // SQLite would step through the rows that equal a row value, so each query names the least that comes after it.
  constexpr const char* kNextOfFormat1 =
      "SELECT origin, wifi, rank, '', '', 0" OF_FORMAT_1
      " AND (origin, wifi, rank) >= (?1, ?2, ?3 + ?6) ORDER BY origin, wifi, rank LIMIT 1";
  constexpr const char* kNextOfFormat2 =
      "SELECT origin, wifi, rank, credential, service, setbacks > 0" OF_FORMAT_2
      " AND (origin, wifi, rank, credential, service, setbacks) >= (?1, ?2, ?3, ?4, ?5, ?6)"
      " ORDER BY origin, wifi, rank, credential, service, setbacks LIMIT 1";
  std::vector<Route> found;
  for (const char* sql : {kNextOfFormat1, kNextOfFormat2}) {
    for (Route last;;) {
      Route next;
      {
        Query row = queryIn(database_, last, sql, last.retrying ? INT64_MAX : std::int64_t{1});
        if (!row.next()) break;
        row.read(next.origin, next.wifi, next.rank, next.credential, next.service, next.retrying);
      }
      database_.require(next > last, kBadReadyIndex);
      if (next.wifi >= WifiRule::QueueSetting && next.wifi <= WifiRule::AnyNetwork) found.push_back(next);
      last = std::move(next);
    }
  }
  return found;
}

std::optional<ReadyRows::First> ReadyRows::findFirst(const Route& route) {
  const char* sql = isOfFormat1(route) ? "SELECT seq, 0" OF_FORMAT_1 IN_ROUTE " ORDER BY seq LIMIT 1"
                    : route.retrying   ? "SELECT seq, setbacks" OF_FORMAT_2 IN_ROUTE
                                       " AND setbacks > 0 ORDER BY setbacks, seq LIMIT 1"
                                     : "SELECT seq, 0" OF_FORMAT_2 IN_ROUTE " AND setbacks = 0 ORDER BY seq LIMIT 1";
  Query row = queryIn(database_, route, sql);
  if (!row.next()) return std::nullopt;
  First found;
  row.read(found.seq, found.setbacks);
  return found;
}

std::optional<std::int64_t> ReadyRows::first(const Route& route) {
  const auto found = findFirst(route);
  if (!found) return std::nullopt;
  confirm(found->seq, route);
  return found->seq;
}

std::optional<std::int64_t> ReadyRows::smallNear(const Route& route, double position) {
  constexpr std::int64_t kSmallEnough = 16 << 10;
  auto oldest = findFirst(route);
  if (!oldest) return std::nullopt;
  if (route.retrying && position == 1) {
    Query newest = queryIn(database_, route, "SELECT max(seq), setbacks" OF_FORMAT_2 IN_ROUTE " AND setbacks > 0");
    if (newest.next()) newest.read(oldest->seq, oldest->setbacks);
  }
#define NEWEST_UP_TO " AND setbacks = ?6 AND seq <= ?7 ORDER BY seq DESC LIMIT 32"
  const char* sql = isOfFormat1(route) ? "SELECT seq, total_bytes" OF_FORMAT_1 IN_ROUTE NEWEST_UP_TO
                                       : "SELECT seq, total_bytes" OF_FORMAT_2 IN_ROUTE NEWEST_UP_TO;
  std::int64_t start = oldest->seq;
  if (Query newest = queryIn(database_, route, sql, oldest->setbacks, INT64_MAX); newest.next()) {
    start += static_cast<std::int64_t>(position * static_cast<double>(newest.get<std::int64_t>() - start));
  }
  std::int64_t chosen = oldest->seq;
  std::int64_t least = INT64_MAX;
  for (Query rows = queryIn(database_, route, sql, oldest->setbacks, start); least > kSmallEnough && rows.next();) {
    const auto seq = rows.get<std::int64_t>();
    if (const auto bytes = rows.get<std::int64_t>(); bytes < least) std::tie(chosen, least) = std::pair(seq, bytes);
  }
  confirm(chosen, route);
  return chosen;
}

void ReadyRows::confirm(std::int64_t seq, const Route& route) {
  // The record is soon needed anyway. But it may disagree only because a damaged value was read as a default.
  if (const auto record = requests_.load(seq); record && record->ready() && record->route == route) return;
  constexpr const char* kSql = "SELECT 1 FROM requests WHERE seq = ?6 AND " READY IN_ROUTE " AND (setbacks > 0) = ?7";
  const auto found = database_.first<int>(kSql, route.origin, route.wifi, route.rank, route.credential, route.service,
                                          seq, route.retrying);
  database_.require(found.has_value(), kBadReadyIndex);
}

}  // namespace outbox
