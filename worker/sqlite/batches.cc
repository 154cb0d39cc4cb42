#include "worker/sqlite/batches.h"

#include <fmt/core.h>

#include "worker/sqlite/catalog.h"
#include "worker/sqlite/plan.h"

namespace waybill::sqlite {
namespace {

constexpr const char* kTable = R"(CREATE TABLE IF NOT EXISTS main._waybill_batches (
  journal TEXT NOT NULL, job TEXT NOT NULL, batch INTEGER NOT NULL, format INTEGER NOT NULL,
  table_name TEXT NOT NULL, chunks INTEGER NOT NULL, source_hash TEXT NOT NULL,
  row_count INTEGER NOT NULL, digest TEXT NOT NULL, rejected_rows INTEGER NOT NULL,
  created INTEGER NOT NULL, rows_inserted INTEGER NOT NULL, published_at TEXT NOT NULL,
  PRIMARY KEY (journal, job, batch)) WITHOUT ROWID)";

}  // namespace

Publication make_publication(const Totals& totals, bool created, uint64_t rows_inserted) {
  Publication publication{totals, created, rows_inserted};
  if (rows_inserted < totals.digest.rows) {
    publication.warnings.push_back(
        fmt::format("the table took {} of the {} rows; its triggers or conflict clauses left out "
                    "the others.",
                    rows_inserted, totals.digest.rows));
  }
  return publication;
}

std::optional<Publication> read_publication(Database& database, const Assignment& assignment) {
  if (!has_table(database, "_waybill_batches")) return {};
  Statement row = database.query(
      "SELECT format, chunks, source_hash, row_count, digest, rejected_rows, created, "
      "rows_inserted FROM main._waybill_batches WHERE journal = ? AND job = ? AND batch = ?",
      assignment.journal, assignment.job, assignment.batch);
  if (!row.step()) return {};
  if (row.integer(0) > kFormat) {
    throw Error(
        codes::format_too_new,
        fmt::format("{}: a newer Waybill published this job. Use that version.", database.name()));
  }
  const auto number = [&](int column) { return static_cast<uint64_t>(row.integer(column)); };
  const Totals totals{.chunks = number(1),
                      .source_hash = Hash::from_hex(row.bytes(2)),
                      .digest = {number(3), Hash::from_hex(row.bytes(4))},
                      .rejected_rows = number(5)};
  return make_publication(totals, number(6) != 0, number(7));
}

void write_publication(Database& database, const Assignment& assignment,
                       const Publication& publication) {
  const Totals& totals = publication.totals;
  database.execute(kTable);
  database.run(
      "INSERT INTO main._waybill_batches "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'))",
      assignment.journal, assignment.job, assignment.batch, kFormat, plan_of(assignment).table,
      totals.chunks, totals.source_hash.hex(), totals.digest.rows, totals.digest.sum.hex(),
      totals.rejected_rows, publication.created, publication.rows_inserted);
}

}  // namespace waybill::sqlite
