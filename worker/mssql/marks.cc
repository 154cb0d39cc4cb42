#include "worker/mssql/marks.h"

#include <fmt/core.h>

#include <chrono>

#include "worker/mssql/ledger.h"
#include "worker/target/modes.h"

namespace waybill::mssql {
namespace {

constexpr const char* kLatestLoad = "latest";

struct Mark {
  std::string job;
  int64_t marked_ms = 0;
  std::string content;
};

// Names are hashed: the server would ignore their case and trailing blanks, and all may read them.
std::string once_name(const std::string& key) { return "once " + hash_bytes(key).hex(); }
std::string bookmark_name(const std::string& name) { return hash_bytes(name).hex(); }

std::string marks_of(const Place& place) { return "table_identity = " + literal(place.identity); }
std::string named(const std::string& name) { return " AND name = " + literal(name); }

std::optional<Mark> newest_mark(Transaction& transaction, const char* table, const Place& place,
                                const std::string& name) {
  std::optional<Mark> newest;
  if (!place.exists()) return newest;
  for (const std::string& schema : find_ledgers(transaction, table, "SELECT")) {
    const Result result =
        transaction.run(fmt::format("SELECT job, marked_ms, content FROM {} WHERE {}{}",
                                    qualified(schema, table), marks_of(place), named(name)));
    if (result.rows() == 0 || (newest && newest->marked_ms >= result.integer(0, 1))) continue;
    newest = {result.text(0, 0), result.integer(0, 1), result.text(0, 2)};
  }
  return newest;
}

// `when` may use @now_ms. A mark that has a later time stays.
void write_mark(Transaction& transaction, const std::string& table, const Place& place,
                const std::string& name, const std::string& when, const std::string& content) {
  transaction.run(fmt::format(
      "{0}DELETE FROM {1} WHERE {2} AND marked_ms <= {3};"
      " IF NOT EXISTS (SELECT 1 FROM {1} WHERE {2}) INSERT INTO {1}"
      " (table_identity, name, job, marked_ms, content) VALUES ({4}, {5}, {6}, {3}, {7})",
      kDeclareNow, table, marks_of(place) + named(name), when, literal(place.identity),
      literal(name), literal(transaction.assignment().job), literal(content)));
}

// When the job began, in terms of @now_ms: the server's is the one clock that all loads share.
std::string job_began(const Assignment& assignment) {
  const auto now = std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch());
  return fmt::format("@now_ms - ({})", now.count() - assignment.started_ms);
}

uint64_t delete_marks(Transaction& transaction, const char* table, const std::string& where) {
  uint64_t deleted = 0;
  for (const std::string& schema : find_ledgers(transaction, table, "SELECT")) {
    const std::string rows = fmt::format("FROM {} WHERE {}", qualified(schema, table), where);
    const uint64_t found = transaction.run("SELECT COUNT_BIG(*) " + rows).count(0, 0);
    // Another user's ledger refuses this, which must not pass for success.
    if (found > 0) transaction.run("DELETE " + rows);
    deleted += found;
  }
  return deleted;
}

}  // namespace

std::optional<Publication> find_repeat(Transaction& transaction, const Place& place) {
  const Assignment& assignment = transaction.assignment();
  const std::string& key = assignment.request.table.once;
  if (key.empty()) return std::nullopt;
  const std::optional<Mark> first = newest_mark(transaction, kMarks, place, once_name(key));
  if (!first) return std::nullopt;
  return repeat_of(assignment, {first->job, first->content});
}

std::string find_bookmark(Transaction& transaction, const Place& place) {
  const std::string& name = transaction.assignment().request.bookmark;
  if (name.empty()) return {};
  return newest_mark(transaction, kBookmarks, place, bookmark_name(name)).value_or(Mark{}).content;
}

void check_marks(Transaction& transaction, const Place& place, const BookmarkMove& move) {
  const Assignment& assignment = transaction.assignment();
  if (!assignment.request.bookmark.empty()) {
    check_bookmark(assignment, move, find_bookmark(transaction, place));
  }
  if (!assignment.recovered || !overwrites(assignment.request.table.mode)) return;
  const std::optional<Mark> latest = newest_mark(transaction, kMarks, place, kLatestLoad);
  if (!latest || latest->job == assignment.job) return;
  const Result began =
      transaction.run(fmt::format("{}SELECT {}", kDeclareNow, job_began(assignment)));
  if (latest->marked_ms > began.integer(0, 0)) refuse_superseded(assignment);
}

void write_marks(Transaction& transaction, const std::string& ledger_schema, const Place& place,
                 const BookmarkMove& move) {
  const Assignment& assignment = transaction.assignment();
  const LoadRequest& request = assignment.request;
  const std::string marks = qualified(ledger_schema, kMarks);
  write_mark(transaction, marks, place, kLatestLoad, job_began(assignment), "");
  if (!request.table.once.empty()) {
    write_mark(transaction, marks, place, once_name(request.table.once), "@now_ms",
               request.fingerprint);
  }
  if (request.bookmark.empty()) return;
  // Counted, not timed, so that no step of a clock can keep a bookmark from moving.
  const std::string name = bookmark_name(request.bookmark);
  const int64_t moves =
      newest_mark(transaction, kBookmarks, place, name).value_or(Mark{}).marked_ms;
  write_mark(transaction, qualified(ledger_schema, kBookmarks), place, name,
             std::to_string(moves + 1), move.to);
}

Forgotten forget_marks(Session& session) {
  const TableOptions& options = session.assignment().request.table;
  Transaction transaction(session);
  const Place place = find_table(transaction, tds::parse_table_name(options.name));
  if (!place.exists()) return {};
  transaction.lock(name_lock(place.schema, place.table), LockMode::exclusive);
  Forgotten forgotten;
  if (options.once.empty()) {
    forgotten.keys =
        delete_marks(transaction, kMarks, marks_of(place) + " AND name <> " + literal(kLatestLoad));
    forgotten.bookmarks = delete_marks(transaction, kBookmarks, marks_of(place));
  } else {
    forgotten.keys =
        delete_marks(transaction, kMarks, marks_of(place) + named(once_name(options.once)));
  }
  transaction.commit();
  return forgotten;
}

}  // namespace waybill::mssql
