#include "worker/sqlite/records.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <utility>

#include "common/text/printable.h"
#include "worker/sqlite/batches.h"
#include "worker/sqlite/catalog.h"
#include "worker/target/modes.h"

namespace waybill::sqlite {
namespace {

constexpr const char* kRecordTables = R"(
CREATE TABLE IF NOT EXISTS main._waybill_keys (
  mark TEXT NOT NULL, once_key TEXT NOT NULL, format INTEGER NOT NULL, job TEXT NOT NULL,
  fingerprint TEXT NOT NULL, PRIMARY KEY (mark, once_key)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS main._waybill_bookmarks (
  mark TEXT NOT NULL, name TEXT NOT NULL, format INTEGER NOT NULL, position TEXT NOT NULL,
  PRIMARY KEY (mark, name)))";

constexpr const char* kRemoveLapsed = R"(
DELETE FROM main._waybill_keys WHERE mark NOT IN (SELECT name FROM main.sqlite_schema);
DELETE FROM main._waybill_bookmarks WHERE mark NOT IN (SELECT name FROM main.sqlite_schema))";

// Steps to a record, whose first column is its format.
bool find_record(Database& database, Statement& record) {
  if (!record.step()) return false;
  if (record.integer(0) <= kFormat) return true;
  throw Error(
      codes::format_too_new,
      fmt::format("{}: a newer Waybill has loaded this table. Use that version.", database.name()));
}

}  // namespace

Records::Records(Database& database, const Assignment& assignment, std::string table)
    : database_(database), assignment_(assignment), table_(std::move(table)) {
  if (!has_table(database, "_waybill_keys") || !has_table(database, "_waybill_bookmarks")) return;
  Statement mark = database.query(
      "SELECT name FROM main.sqlite_schema WHERE type = 'trigger' "
      "AND tbl_name = ? COLLATE NOCASE AND name GLOB '_waybill_mark_*' ORDER BY rowid DESC",
      table_);
  if (mark.step()) mark_ = mark.text(0);
}

std::optional<Publication> Records::repeat() {
  const std::string& key = assignment_.request.table.once;
  if (key.empty() || mark_.empty()) return {};
  Statement record = database_.query(
      "SELECT format, job, fingerprint FROM main._waybill_keys WHERE mark = ? AND once_key = ?",
      mark_, key);
  if (!find_record(database_, record) || record.bytes(1) == assignment_.job) return {};
  return repeat_of(assignment_, {record.text(1), record.text(2)});
}

std::string Records::bookmark() {
  if (assignment_.request.bookmark.empty() || mark_.empty()) return {};
  Statement record = database_.query(
      "SELECT format, position FROM main._waybill_bookmarks WHERE mark = ? AND name = ?", mark_,
      assignment_.request.bookmark);
  return find_record(database_, record) ? record.text(1) : "";
}

void Records::write(const BookmarkMove& move) {
  const LoadRequest& request = assignment_.request;
  if (request.table.once.empty() && request.bookmark.empty()) return;
  if (mark_.empty()) make_mark();
  if (!request.table.once.empty()) {
    database_.run("INSERT OR IGNORE INTO main._waybill_keys VALUES (?, ?, ?, ?, ?)", mark_,
                  request.table.once, kFormat, assignment_.job, request.fingerprint);
  }
  if (!request.bookmark.empty()) {
    database_.run("REPLACE INTO main._waybill_bookmarks VALUES (?, ?, ?, ?)", mark_,
                  request.bookmark, kFormat, move.to);
  }
}

Forgotten Records::forget() {
  if (mark_.empty()) return {};
  const auto remove = [&](const char* sql, const auto&... values) -> uint64_t {
    database_.run(sql, mark_, values...);
    return sqlite3_changes64(database_.handle());
  };
  if (const std::string& key = assignment_.request.table.once; !key.empty()) {
    return {.keys = remove("DELETE FROM main._waybill_keys WHERE mark = ? AND once_key = ?", key)};
  }
  database_.execute("DROP TRIGGER main." + quote_name(mark_));
  return {.keys = remove("DELETE FROM main._waybill_keys WHERE mark = ?"),
          .bookmarks = remove("DELETE FROM main._waybill_bookmarks WHERE mark = ?")};
}

// UPDATE OF ignores a name that is no column's, so the trigger is never even compiled.
void Records::make_mark() {
  database_.execute(kRecordTables);
  database_.execute(kRemoveLapsed);
  uint64_t random = 0;
  sqlite3_randomness(sizeof random, &random);
  mark_ = fmt::format("_waybill_mark_{:016x}", random);
  database_.execute(
      fmt::format("CREATE TRIGGER main.{} AFTER UPDATE OF _waybill_never ON {} BEGIN SELECT 1; END",
                  mark_, quote_name(table_)));
}

}  // namespace waybill::sqlite
