#include "worker/postgres/publish.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/postgres/catalog.h"
#include "worker/postgres/errors.h"
#include "worker/postgres/sequences.h"
#include "worker/postgres/stage.h"
#include "worker/postgres/statements.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

[[noreturn]] void throw_table_changed(const Plan& plan, std::string_view how) {
  throw Error(codes::table_changed,
              fmt::format("the table {} {} during the load. Nothing was published. Load again.",
                          quote(plan.display), how));
}

void check_row_count(Transaction& transaction, const Batch& batch, uint64_t expected) {
  const uint64_t staged = count_staged_rows(transaction, batch);
  if (staged == expected) return;
  const std::string why = fmt::format("holds {} rows where {} were read", staged, expected);
  if (transaction.connection().assignment().request.verify != Verify::count) {
    throw_stage_lost(batch, why);
  }
  throw Error(codes::digest_mismatch,
              fmt::format("the stage {} {}. Nothing was published. Find what else writes to it, "
                          "and load again.",
                          printable(batch.stage()), why));
}

// Refuses a value that its type would round or cut without a word.
void check_conversions(Transaction& transaction, const Plan& plan, const Batch& batch) {
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const Column& column = plan.encoding.columns[i];
    const Storage storage = storage_of(column);
    if (storage != Storage::rounded && storage != Storage::clipped) continue;
    const Result changed = transaction.run(fmt::format(
        "SELECT {0} FROM {1} WHERE {0}::{2} <> {0}::{3}::{4}::{2} LIMIT 1", quote_name(column.name),
        batch.stage(), storage == Storage::clipped ? "text" : plan.routes[i].cast,
        plan.routes[i].cast, column.type));
    if (changed.rows() == 0) continue;
    throw Error(codes::invalid_value,
                fmt::format("{}, column {} ({}): {} would be rounded or cut. Mend the value, or "
                            "widen the column.",
                            printable(plan.encoding.source), quote(column.name),
                            printable(column.type), quote(changed.text(0, 0))));
  }
}

// Whether a table that was missing when the load was planned is the one that it would have made.
bool has_planned_columns(const Definition& definition, const Plan& plan) {
  return std::ranges::is_permutation(
      definition.columns, plan.encoding.columns, {},
      [](const TableColumn& column) { return std::pair(column.name, column.type.declared); },
      [](const Column& column) { return std::pair(column.name, column.type); });
}

// Keeps the table's definition from changing, and refuses it unless it is as planned.
Definition hold_table(Transaction& transaction, const Plan& plan, const Place& place) {
  try {
    transaction.run(fmt::format("LOCK TABLE {} IN ROW EXCLUSIVE MODE", table_of(plan)));
  } catch (const ServerError& error) {
    if (error.lacks_table()) throw_table_changed(plan, "was dropped");
    throw;
  }
  Definition definition = read_definition(transaction, place);
  if (!plan.creates && definition.fingerprint != plan.definition) {
    throw_table_changed(plan, "was altered");
  }
  if (plan.creates && !has_planned_columns(definition, plan)) {
    throw_table_changed(plan, "was made with other columns");
  }
  return definition;
}

// Runs the statements that give a new table its name.
void claim_name(Transaction& transaction, const Plan& plan, const std::string& sql) {
  try {
    transaction.run(sql);
  } catch (const ServerError& error) {
    // A rival that has yet to commit shows as a duplicate key in the catalog.
    if (error.state() != sqlstate::kDuplicateTable && error.state() != sqlstate::kDuplicateObject &&
        !error.failure().is(codes::constraint_violation)) {
      throw;
    }
    throw Error(codes::table_exists,
                fmt::format("a table or a type called {} exists. Choose another name with --table, "
                            "or add to a table with --mode append.",
                            quote(plan.display)));
  }
}

void copy_rows(Transaction& transaction, const Plan& plan, const Batch& batch,
               const Definition& definition, Publication& publication) {
  check_conversions(transaction, plan, batch);
  publication.rows_inserted =
      transaction.run(insert_from_stage(plan, batch.stage(), definition.always_identity))
          .rows_changed();
  // A deferred constraint must speak before a sequence moves, since that cannot be undone.
  transaction.run("SET CONSTRAINTS ALL IMMEDIATE");
  publication.warnings = advance_sequences(transaction, plan, batch);
  if (publication.rows_inserted < publication.totals.digest.rows) {
    publication.warnings.push_back(fmt::format(
        "the server counted {} of {} rows as inserted into {}. Its triggers or rules dropped the "
        "rest, or sent them elsewhere.",
        publication.rows_inserted, publication.totals.digest.rows, quote(plan.display)));
  }
  transaction.run("DROP TABLE " + batch.stage());
}

Publication fill_table(Transaction& transaction, const Batch& batch, const Totals& totals) {
  const Assignment& assignment = transaction.connection().assignment();
  const Plan& plan = plan_of(assignment);
  transaction.run(take_exclusive(name_lock(plan.schema, plan.table)));
  const Place place =
      find_table(transaction, {NamePart{plan.schema, plan.schema}, {plan.table, plan.table}});
  if (!place.exists && !plan.creates) throw_table_changed(plan, "was dropped");
  check_table(assignment.request, plan.display, place.exists);

  Publication publication{.totals = totals, .created = !place.exists};
  if (place.exists) {
    copy_rows(transaction, plan, batch, hold_table(transaction, plan, place), publication);
  } else if (stage_can_become_table(plan)) {
    claim_name(transaction, plan, rename_stage(plan, batch.stage()));
    publication.rows_inserted = totals.digest.rows;
  } else {
    claim_name(transaction, plan, create_table(plan));
    copy_rows(transaction, plan, batch, {}, publication);
  }
  return publication;
}

}  // namespace

Publication publish(Connection& connection, const Publish& task) {
  const Batch batch(connection.assignment());
  Transaction transaction(connection);
  // An earlier attempt holds this lock until its outcome can be seen, so the record is the truth.
  lock_job(transaction);
  const auto record = Batch::read_record(run_on_stage(transaction, batch, batch.select_record()));
  if (record && record->published) return *record->published;

  const std::string lock_stage =
      fmt::format("LOCK TABLE {} IN ACCESS EXCLUSIVE MODE; LOCK TABLE {} IN ROW EXCLUSIVE MODE;",
                  batch.stage(), batch.ledger().receipts());
  check_record(
      batch,
      Batch::read_record(run_on_stage(transaction, batch, lock_stage + batch.select_record())),
      task.fence);
  check_totals(transaction, batch, task.totals);
  check_row_count(transaction, batch, task.totals.digest.rows);

  Publication publication = fill_table(transaction, batch, task.totals);
  batch.record_publication(transaction, publication);
  fault::point("target.before_publish_commit");
  transaction.commit();
  fault::point("target.after_publish_commit");
  return publication;
}

}  // namespace waybill::postgres
