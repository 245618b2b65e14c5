#include "store/sqlite.h"

#include <sqlite3.h>

#include <algorithm>
#include <memory>
#include <system_error>

namespace outbox {
namespace {

StoreError damage(const std::string& cause) {
  return StoreError("the queue's database is damaged (" + cause + "); its next start keeps all that can be read", true);
}

StoreError failure(sqlite3* handle) {
  const int code = sqlite3_errcode(handle);
  std::string cause = sqlite3_errmsg(handle);
  const int number = sqlite3_system_errno(handle);
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && number != 0) {
    cause += " (" + std::generic_category().message(number) + ')';
  }
  // In a sound file the project's own statements fit the schema and break no constraint.
  const bool misfit = code == SQLITE_CONSTRAINT || (code == SQLITE_ERROR && !cause.starts_with("cannot "));
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || misfit) return damage(cause);
  return StoreError("the queue's database failed: " + cause);
}

// SQLite takes a null pointer for NULL, not for an empty value.
const char* start(std::string_view bytes) { return bytes.empty() ? "" : &bytes.front(); }

}  // namespace

Query::~Query() { sqlite3_reset(statement_); }

bool Query::next() {
  column_ = 0;
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
  return code == SQLITE_ROW;
}

void Query::bind(int index, std::int64_t number) { database_.check(sqlite3_bind_int64(statement_, index, number)); }

void Query::bind(int index, std::string_view text) {
  const auto lifetime = copyArguments_ ? SQLITE_TRANSIENT : SQLITE_STATIC;
  database_.check(sqlite3_bind_text64(statement_, index, start(text), text.size(), lifetime, SQLITE_UTF8));
}

void Query::bind(int index, Blob blob) {
  const auto lifetime = copyArguments_ ? SQLITE_TRANSIENT : SQLITE_STATIC;
  database_.check(sqlite3_bind_blob64(statement_, index, start(blob.bytes), blob.bytes.size(), lifetime));
}

void Query::bind(int index, std::nullopt_t /*null*/) { database_.check(sqlite3_bind_null(statement_, index)); }

std::int64_t Query::takeNumber() { return sqlite3_column_int64(statement_, column_++); }

bool Query::takeNull() {
  const bool isNull = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
  if (isNull) ++column_;
  return isNull;
}

void Query::take(std::string& text) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  const auto size = static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++));
  text.assign(bytes == nullptr ? std::string_view() : std::string_view(bytes, size));
}

Database::Database(const std::string& path, const char* vfs, std::function<void()> onDamage)
    : onDamage_(std::move(onDamage)) {
  if (sqlite3_open_v2(path.c_str(), &handle_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs) != SQLITE_OK) {
    const std::string message = failure(handle_).what();
    sqlite3_close(handle_);
    throw StoreError(message);
  }
  // The other connection is this process's own, and holds a lock for one page of rows at most.
  sqlite3_busy_timeout(handle_, 5000);
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(handle_);
}

void Database::check(int code) const {
  if (code == SQLITE_OK) return;
  const StoreError error = failure(handle_);
  if (error.damaged() && onDamage_) onDamage_();
  throw StoreError(error);
}

void Database::require(bool sound, std::string_view otherwise) const {
  if (sound) return;
  if (onDamage_) onDamage_();
  throw damage(std::string(otherwise));
}

void Database::checkIfAtMost(std::int64_t bytes) {
  if (first<std::int64_t>("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") > bytes) return;
  const std::string finding = first<std::string>("PRAGMA integrity_check(1)").value_or("");
  // SQLite also reports a page that the disk failed to read, which is no damage to the file.
  const bool unread =
      finding.find("get page") != std::string::npos || finding.find("get the page") != std::string::npos;
  require(finding == "ok" || unread, std::string_view(finding).substr(finding.rfind('\n') + 1));
}

void Database::execute(const std::string& sql) { check(sqlite3_exec(handle_, sql.c_str(), nullptr, nullptr, nullptr)); }

sqlite3_stmt* Database::prepared(const char* sql) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr) check(sqlite3_prepare_v3(handle_, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
  return statement;
}

void Database::copyRows(const std::string& sql, Database& target, const std::string& table, std::int64_t& position) {
  const auto prepare = [](Database& on, const std::string& text) {
    sqlite3_stmt* statement = nullptr;
    on.check(sqlite3_prepare_v2(on.handle_, text.c_str(), -1, &statement, nullptr));
    return std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>(statement, sqlite3_finalize);
  };
  const auto select = prepare(*this, sql);
  const int columns = sqlite3_column_count(select.get());
  std::string values = "?";
  for (int column = 2; column < columns; ++column) values += ", ?";
  const auto insert = prepare(target, "INSERT OR IGNORE INTO " + table + " VALUES (" + values + ')');
  for (Query rows(*this, select.get(), false); rows.next();) {
    position = std::max(position, rows.get<std::int64_t>());
    for (int column = 1; column < columns; ++column) {
      sqlite3_bind_value(insert.get(), column, sqlite3_column_value(select.get(), column));
    }
    Query(target, insert.get(), false).next();
  }
}

std::int64_t Database::lastChanges() const { return sqlite3_changes(handle_); }

bool Database::writing() const { return sqlite3_txn_state(handle_, nullptr) == SQLITE_TXN_WRITE; }

void Database::rollBack() noexcept {
  // SQLite has often rolled back by itself.
  if (sqlite3_get_autocommit(handle_) == 0) sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::checkpointOnClose(bool enabled) {
  sqlite3_db_config(handle_, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, enabled ? 0 : 1, nullptr);
}

void Database::eraseForGood() {
  execute("PRAGMA secure_delete = ON; PRAGMA max_page_count = " + std::to_string(PageWiper::kMaxPages));
  if (first<int>("PRAGMA auto_vacuum") == 0) wiper_.emplace(handle_);
}

}  // namespace outbox
