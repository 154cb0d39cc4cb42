#include "worker/sqlite/stage.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/publish/merged_rows.h"
#include "worker/sqlite/audit.h"
#include "worker/sqlite/batches.h"
#include "worker/sqlite/catalog.h"
#include "worker/sqlite/change.h"
#include "worker/sqlite/plan.h"
#include "worker/sqlite/statements.h"

namespace waybill::sqlite {
namespace {

constexpr const char* kTables = R"(
CREATE TABLE _waybill_stage (
  job TEXT NOT NULL, batch INTEGER NOT NULL, format INTEGER NOT NULL, journal TEXT NOT NULL,
  table_name TEXT NOT NULL, generation INTEGER NOT NULL, fence INTEGER NOT NULL, boot TEXT NOT NULL,
  PRIMARY KEY (job, batch)) WITHOUT ROWID;
CREATE TABLE _waybill_receipts (
  ordinal INTEGER PRIMARY KEY, source_rows INTEGER NOT NULL, source_hash TEXT NOT NULL,
  row_count INTEGER NOT NULL, digest TEXT NOT NULL, rejected_rows INTEGER NOT NULL,
  rounded_values INTEGER NOT NULL))";

const std::string& boot_id() {
  static const std::string id = [] {
    std::string line;
    if (!std::getline(std::ifstream("/proc/sys/kernel/random/boot_id"), line)) {
      throw_errno("read /proc/sys/kernel/random/boot_id");
    }
    return line;
  }();
  return id;
}

// A stage may replace one whose fence can no longer be read, and must not repeat that fence.
uint64_t first_fence() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace

void throw_stage_lost(const Assignment& assignment, std::string_view why) {
  throw Error(codes::stage_lost, fmt::format("the stage {} {}. Run the load again.",
                                             printable(stage_path(assignment)), why));
}

Stage::Stage(const Assignment& assignment, const StageFile& file)
    : assignment_(assignment),
      file_(file),
      database_(file.path(), SQLITE_OPEN_READWRITE,
                "the stage of " + printable(assignment.request.target.name)),
      chunks_(database_, plan_of(assignment).encoding.columns.size()) {
  database_.wait_for_locks(assignment.limits.lock_timeout);
  database_.execute("PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF");
}

StageState Stage::create() {
  const Plan& plan = plan_of(assignment_);
  const uint64_t fence = first_fence();
  database_.execute(stage_layout(plan));
  Transaction transaction(database_);
  database_.execute(create_table(plan, false));
  database_.execute(kTables);
  database_.run("INSERT INTO _waybill_stage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", assignment_.job,
                assignment_.batch, kFormat, assignment_.journal, plan.table, plan.generation, fence,
                boot_id());
  fault::point("target.before_stage_commit");
  transaction.commit();
  return {.fence = fence};
}

StageState Stage::reopen() {
  Transaction transaction(database_);
  StageState state{.fence = read_fence() + 1, .receipts = read_receipts(0, INT64_MAX)};
  check_rows(total(state.receipts).digest.rows);
  database_.run("UPDATE _waybill_stage SET fence = ?", state.fence);
  fault::point("target.before_stage_commit");
  transaction.commit();
  return state;
}

Imported Stage::import(const Import& task, std::string_view bytes) {
  const Plan& plan = plan_of(assignment_);
  const Receipt& receipt = task.chunk.receipt;
  const auto ordinal = static_cast<int64_t>(receipt.ordinal);
  Transaction transaction(database_);
  check_fence(task.fence);
  const std::vector<Receipt> earlier = read_receipts(ordinal, ordinal);
  if (earlier.empty()) {
    database_.run("INSERT INTO _waybill_receipts VALUES (?, ?, ?, ?, ?, ?, ?)", ordinal,
                  receipt.source_rows, receipt.source_hash.hex(), receipt.digest.rows,
                  receipt.digest.sum.hex(), receipt.rejected_rows, receipt.rounded_values);
    ensure(chunks_.insert_into(quote_name(plan.table), bytes) == receipt.digest.rows,
           "a chunk holds as many rows as its receipt says");
    fault::point("target.before_chunk_commit");
  }
  transaction.commit();
  // Only a stage that becomes the database ever has to reach the disk.
  if (builds_database(plan)) file_.start_writeback();
  const bool measured = assignment_.limits.stage_allocated_bytes_stop_threshold != 0;
  return {earlier.empty() ? receipt : earlier.front(), measured ? file_.bytes() : 0};
}

Ranges Stage::survey(const Survey& task) {
  const Transaction reading(database_, "BEGIN");
  check_fence(task.fence);
  check_receipts(task.totals);
  return split_stage(plan_of(assignment_), task.totals.digest.rows, assignment_.limits.importers);
}

Digest Stage::audit(const Audit& task) {
  const Transaction reading(database_, "BEGIN");
  check_fence(task.fence);
  const Plan& plan = plan_of(assignment_);
  if (const TableOptions& options = assignment_.request.table;
      task.as_published && chooses_rows(options)) {
    if (task.range.begin == task.range.end) return {};
    return digest_rows(database_, plan,
                       '(' + chosen_of_stage(plan, options, quote_name(plan.table)) + ')',
                       task.checks);
  }
  const Digest digest = digest_range(database_, plan, task.range, task.checks);
  // Rowids run from 1 without a gap, so the whole stage is counted only if this range is off.
  const uint64_t rows = total(read_receipts(0, INT64_MAX)).digest.rows;
  const auto rows_below = [&](int64_t rowid) {
    return std::min<uint64_t>(std::max<int64_t>(rowid, 1) - 1, rows);
  };
  if (digest.rows != rows_below(task.range.end) - rows_below(task.range.begin)) check_rows(rows);
  return digest;
}

void Stage::check_complete(const Publish& task) {
  const Transaction reading(database_, "BEGIN");
  if (const std::optional<Publication> finalised = read_publication(database_, assignment_)) {
    if (finalised->totals != task.totals) throw_stage_lost(assignment_, "holds other rows");
  } else {
    check_fence(task.fence);
    check_receipts(task.totals);
  }
  const uint64_t rows = count_rows();
  if (rows == task.totals.digest.rows) return;
  if (plan_of(assignment_).encoding.algorithm != Algorithm::none) {
    throw_stage_lost(assignment_, "has gained or lost rows since its audit");
  }
  throw Error(codes::digest_mismatch,
              fmt::format("the stage holds {} rows, but {} were read. Nothing was published; find "
                          "what else writes to {}, then run the load again.",
                          rows, task.totals.digest.rows, printable(file_.path())));
}

Publication Stage::finalise(const Publish& task) {
  Transaction transaction(database_);
  if (auto earlier = read_publication(database_, assignment_)) return *earlier;
  database_.execute("DROP TABLE _waybill_receipts; DROP TABLE _waybill_stage");
  Publication publication = adopt_table(database_, assignment_, task);
  write_publication(database_, assignment_, publication);
  fault::point("target.before_publish_commit");
  transaction.commit();
  return publication;
}

uint64_t Stage::read_fence() {
  Statement row = database_.query(
      "SELECT fence, boot FROM _waybill_stage "
      "WHERE job = ? AND batch = ? AND format = ? AND journal = ? AND generation = ?",
      assignment_.job, assignment_.batch, kFormat, assignment_.journal,
      plan_of(assignment_).generation);
  if (!row.step()) throw_stage_lost(assignment_, "is not the one that was made for this plan");
  if (row.bytes(1) != boot_id()) throw_stage_lost(assignment_, "is from before the last boot");
  return row.integer(0);
}

void Stage::check_fence(uint64_t fence) {
  if (read_fence() != fence) throw_stage_lost(assignment_, "has been opened again");
}

void Stage::check_receipts(const Totals& totals) {
  if (total(read_receipts(0, INT64_MAX)) != totals) {
    throw_stage_lost(assignment_, "does not hold the receipts of what was read");
  }
}

void Stage::check_rows(uint64_t rows) {
  if (count_rows() != rows) throw_stage_lost(assignment_, "does not hold the rows of its receipts");
}

std::vector<Receipt> Stage::read_receipts(int64_t first, int64_t last) {
  Statement row = database_.query(
      "SELECT ordinal, source_rows, source_hash, row_count, digest, rejected_rows, rounded_values "
      "FROM _waybill_receipts WHERE ordinal BETWEEN ? AND ? ORDER BY ordinal",
      first, last);
  const auto number = [&](int column) { return static_cast<uint64_t>(row.integer(column)); };
  std::vector<Receipt> receipts;
  while (row.step()) {
    receipts.push_back({.ordinal = number(0),
                        .source_rows = number(1),
                        .source_hash = Hash::from_hex(row.bytes(2)),
                        .digest = {number(3), Hash::from_hex(row.bytes(4))},
                        .rejected_rows = number(5),
                        .rounded_values = number(6)});
  }
  return receipts;
}

uint64_t Stage::count_rows() {
  return database_.integer("SELECT count(*) FROM " + quote_name(plan_of(assignment_).table));
}

}  // namespace waybill::sqlite
