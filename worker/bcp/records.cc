#include "worker/bcp/records.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/file.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>

#include "common/protocol/wire.h"
#include "common/text/printable.h"
#include "worker/bcp/files.h"
#include "worker/bcp/stage.h"
#include "worker/target/stage_file.h"

namespace waybill::bcp {
namespace {

constexpr int64_t kRecordsFormat = 1;
constexpr std::chrono::milliseconds kDirectoryPoll{5};

constexpr const char* kRecordTables = R"(
CREATE TABLE intents (
  job TEXT, batch INTEGER, table_name TEXT, started_ms INTEGER, publication BLOB, once_key TEXT,
  fingerprint TEXT, bookmark_name TEXT, bookmark TEXT, staged TEXT, inode INTEGER, size INTEGER,
  definition TEXT, PRIMARY KEY (job, batch));
CREATE TABLE publications (
  job TEXT, batch INTEGER, table_name TEXT, started_ms INTEGER, publication BLOB,
  PRIMARY KEY (job, batch));
CREATE TABLE tables (table_name TEXT PRIMARY KEY, size INTEGER, definition TEXT);
CREATE TABLE once_keys (
  table_name TEXT, once_key TEXT, job TEXT, fingerprint TEXT, PRIMARY KEY (table_name, once_key));
CREATE TABLE bookmarks (table_name TEXT, name TEXT, bookmark TEXT, PRIMARY KEY (table_name, name));
PRAGMA user_version = 1)";

constexpr const char* kFulfilIntent = R"(
INSERT INTO publications SELECT job, batch, table_name, started_ms, publication FROM intents;
REPLACE INTO tables SELECT table_name, size, definition FROM intents;
REPLACE INTO once_keys SELECT table_name, once_key, job, fingerprint FROM intents
  WHERE once_key <> '';
REPLACE INTO bookmarks SELECT table_name, bookmark_name, bookmark FROM intents
  WHERE bookmark_name <> '')";

// None if there is no such directory.
Descriptor lock_directory(const Assignment& assignment) {
  const TargetSpec& target = assignment.request.target;
  Descriptor directory(open(target.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory && errno != ENOENT) throw_errno("open " + printable(target.path));
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(assignment.limits.lock_timeout);
  while (directory && flock(directory.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("lock " + printable(target.path));
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(
          codes::lock_timeout,
          fmt::format("another load is publishing in {}. Let it end, then run this one again.",
                      printable(target.name)));
    }
    std::this_thread::sleep_for(kDirectoryPoll);
  }
  return directory;
}

}  // namespace

Records::Records(const Assignment& assignment)
    : assignment_(assignment),
      path_(std::filesystem::path(assignment.request.target.path) / ".waybill.db"),
      lock_(lock_directory(assignment)) {
  if (!lock_ || !look_at(path_)) return;
  open(0);
  const int64_t format = database_->integer("PRAGMA user_version");
  if (format > kRecordsFormat) {
    throw Error(
        codes::format_too_new,
        fmt::format("{} was written by a newer Waybill. Upgrade this one.", printable(path_)));
  }
  // Its maker was stopped before it had made the tables.
  if (format == 0) database_.reset();
  conclude();
}

void Records::open(int flags) {
  database_.emplace(path_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW | flags, printable(path_));
  database_->wait_for_locks(assignment_.limits.lock_timeout);
  database_->execute("PRAGMA synchronous = EXTRA");
}

std::optional<Publication> Records::publication() {
  if (!database_) return std::nullopt;
  sqlite::Statement row =
      database_->query("SELECT publication FROM publications WHERE job = ? AND batch = ?",
                       assignment_.job, assignment_.batch);
  if (!row.step()) return std::nullopt;
  return std::get<Publication>(from_wire<WorkerReply>(row.bytes(0)).body);
}

bool Records::stands(const TableFiles& files) {
  const std::optional<struct stat> data = look_at(files.data);
  return database_ && data &&
         database_->integer("SELECT 1 FROM tables WHERE table_name = ? AND size = ?", files.name,
                            data->st_size) != 0;
}

std::optional<Publication> Records::repeat(const TableFiles& files) {
  if (!stands(files)) return std::nullopt;
  sqlite::Statement row = database_->query(
      "SELECT job, fingerprint FROM once_keys WHERE table_name = ? AND once_key = ?", files.name,
      assignment_.request.table.once);
  if (!row.step()) return std::nullopt;
  return repeat_of(assignment_, {row.text(0), row.text(1)});
}

std::string Records::bookmark(const TableFiles& files) {
  if (!stands(files)) return {};
  sqlite::Statement row =
      database_->query("SELECT bookmark FROM bookmarks WHERE table_name = ? AND name = ?",
                       files.name, assignment_.request.bookmark);
  return row.step() ? row.text(0) : "";
}

bool Records::superseded(const TableFiles& files) {
  return database_ &&
         database_->integer("SELECT 1 FROM publications WHERE table_name = ? AND started_ms > ?",
                            files.name, assignment_.started_ms) != 0;
}

bool Records::wrote(const TableFiles& files, std::string_view content) {
  return database_ &&
         database_->integer("SELECT instr(definition, ?) FROM tables WHERE table_name = ?",
                            hash_bytes(content).hex(), files.name) != 0;
}

Forgotten Records::forget(const TableFiles& files) {
  if (!stands(files)) return {};
  const std::string& key = assignment_.request.table.once;
  const auto cleared = [&](std::string_view sql) -> uint64_t {
    database_->run(sql, files.name, key);
    return sqlite3_changes64(database_->handle());
  };
  sqlite::Transaction transaction(*database_);
  const Forgotten forgotten{
      cleared("DELETE FROM once_keys WHERE table_name = ? AND ? IN ('', once_key)"),
      cleared("DELETE FROM bookmarks WHERE table_name = ? AND ? = ''")};
  transaction.commit();
  return forgotten;
}

void Records::intend(const TableFiles& files, const Intent& intent) {
  const LoadRequest& request = assignment_.request;
  const std::optional<struct stat> staged = look_at(intent.staged);
  if (!staged || !lock_) throw_stage_lost(assignment_, "was removed");
  const bool fresh = !database_;
  const bool lapsed = !stands(files);
  if (fresh) open(SQLITE_OPEN_CREATE);
  sqlite::Transaction transaction(*database_);
  if (fresh) database_->execute(kRecordTables);
  if (lapsed) {
    database_->run("DELETE FROM once_keys WHERE table_name = ?", files.name);
    database_->run("DELETE FROM bookmarks WHERE table_name = ?", files.name);
  }
  database_->run("INSERT INTO intents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 assignment_.job, assignment_.batch, files.name, assignment_.started_ms,
                 sqlite::Blob{to_wire(WorkerReply{intent.publication})}, request.table.once,
                 request.fingerprint, request.bookmark, intent.bookmark,
                 std::filesystem::path(intent.staged).filename().native(), staged->st_ino,
                 staged->st_size, planned_definition(assignment_.plan.value()).fingerprint());
  transaction.commit();
}

void Records::conclude() {
  if (!database_) return;
  const std::filesystem::path directory = assignment_.request.target.path;
  bool renamed = false;
  {
    sqlite::Statement intent =
        database_->query("SELECT table_name, staged, inode, size, job, batch FROM intents");
    if (!intent.step()) return;
    const std::string stem = directory / std::filesystem::path(intent.text(0)).filename();
    const std::optional<struct stat> data = look_at(stem + ".bcp");
    const bool in_place = data && static_cast<int64_t>(data->st_ino) == intent.integer(2) &&
                          data->st_size == intent.integer(3);
    // Its reader may have taken it away already. A stage that is dropped loses its receipts first.
    renamed = !look_at(directory / intent.text(1)) &&
              (in_place || look_at(stage_path(directory, intent.text(4), intent.integer(5))));
    if (!renamed && !data) {
      remove_file(stem + ".fmt");
      remove_file(stem + ".sql");
    }
  }
  sync_folder(path_);
  sqlite::Transaction transaction(*database_);
  if (renamed) database_->execute(kFulfilIntent);
  database_->execute("DELETE FROM intents");
  transaction.commit();
}

}  // namespace waybill::bcp
