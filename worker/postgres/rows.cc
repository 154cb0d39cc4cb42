#include "worker/postgres/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "common/text/printable.h"
#include "worker/postgres/errors.h"
#include "worker/postgres/keys.h"
#include "worker/target/modes.h"

namespace waybill::postgres {
namespace {

uint64_t count_in_scope(Transaction& transaction, const Plan& plan) {
  return transaction
      .run(fmt::format("SELECT count(*) FROM {} t WHERE {}", table_of(plan), in_scope(plan)))
      .count(0, 0);
}

[[noreturn]] void refuse_unseen_reference(const Plan& plan, const Reference& reference) {
  throw Error(
      codes::row_still_referenced,
      fmt::format("{} lacks a row of the table {} to which the table {} refers through {}. "
                  "Nothing was published. Add the row to the source, or remove the rows "
                  "that refer to it. A role that may read all of {} is told which it is.",
                  printable(plan.encoding.source), quote(plan.display), quote(reference.display),
                  quote(reference.constraint), quote(reference.display)));
}

// A role with rights on one table cannot look into those that refer to it. But it can ask how many
// of their rows its own transaction has changed, and so learn of a cascade in time to roll back.
class CascadeWatch {
 public:
  CascadeWatch(Transaction& transaction, const std::vector<Reference>& references)
      : transaction_(transaction) {
    for (const Reference& reference : references) {
      if (!reference.readable && reference.acts) {
        watched_.emplace_back(&reference, changes(reference));
      }
    }
  }

  void check() const {
    for (const auto& [reference, before] : watched_) {
      if (changes(*reference) != before) {
        refuse_unseen_reference(plan_of(transaction_.assignment()), *reference);
      }
    }
  }

 private:
  uint64_t changes(const Reference& reference) const {
    const Result result = transaction_.run(fmt::format(
        "SELECT current_setting('track_counts')::boolean, current_user,"
        " sum(pg_stat_get_xact_tuples_deleted(member) + pg_stat_get_xact_tuples_updated(member))"
        " FROM ({}) members",
        family_of(reference.referrer_oid)));
    if (result.boolean(0, 0)) return result.count(0, 2);
    throw Error(
        codes::permission_denied,
        fmt::format("this role cannot see all of the table {}, and track_counts is off, so "
                    "it cannot tell whether {} would cascade. Nothing was published. Turn "
                    "that on, or ask the owner to run: GRANT SELECT ON {} TO {};",
                    quote(reference.display), quote(reference.constraint),
                    printable(reference.referrer), printable(quote_name(result.text(0, 1)))));
  }

  Transaction& transaction_;
  std::vector<std::pair<const Reference*, uint64_t>> watched_;
};

// Stops once `enough` rows have been updated, if that leaves none to insert.
void run_row_statements(Transaction& transaction, const std::vector<RowStatement>& statements,
                        Publication& publication, std::optional<uint64_t> enough = std::nullopt) {
  // What can wait is checked once, against the finished table.
  transaction.run("SET CONSTRAINTS ALL DEFERRED");
  for (const RowStatement& statement : statements) {
    if (publication.rows_updated == enough) break;
    const Result result = transaction.run(statement.sql);
    switch (statement.counts) {
      case RowStatement::Counts::deleted: publication.rows_deleted = result.rows_changed(); break;
      case RowStatement::Counts::updated: publication.rows_updated = result.rows_changed(); break;
      case RowStatement::Counts::inserted: publication.rows_inserted = result.rows_changed(); break;
      case RowStatement::Counts::all:
        publication.rows_deleted = result.count(0, 0);
        publication.rows_updated = result.count(0, 1);
        publication.rows_inserted = result.count(0, 2);
    }
  }
  // A deferred constraint must speak before a sequence moves, since that cannot be undone.
  transaction.run("SET CONSTRAINTS ALL IMMEDIATE");
}

// A foreign key that does not cascade speaks for itself, where its table could not be read.
void replace_rows(Transaction& transaction, const std::vector<RowStatement>& statements,
                  const std::vector<Reference>& references, Publication& publication) {
  const CascadeWatch watch(transaction, references);
  try {
    run_row_statements(transaction, statements, publication);
  } catch (const ServerError& error) {
    if (error.state() != sqlstate::kForeignKey && error.state() != sqlstate::kRestrict) throw;
    const auto broken = std::ranges::find(references, error.constraint(), &Reference::constraint);
    if (broken == references.end() || broken->readable) throw;
    refuse_unseen_reference(plan_of(transaction.assignment()), *broken);
  }
  watch.check();
}

// Under a unique index a key that comes twice shows by itself: its rows collide if it is new, and
// count as one if it is not. So the stage is searched only then, which saves a pass over it.
void merge_rows(Transaction& transaction, const Batch& batch, const HeldTable& table,
                const std::vector<RowStatement>& statements, uint64_t rows,
                Publication& publication) {
  if (!table.definition.is_plain || !enforces_merge_key(transaction, table.oid)) {
    check_duplicates(transaction, batch);
    return run_row_statements(transaction, statements, publication);
  }
  transaction.run("SAVEPOINT merging");
  try {
    run_row_statements(transaction, statements, publication, rows);
  } catch (const ServerError& error) {
    if (error.state() != sqlstate::kUnique) throw;
    transaction.run("ROLLBACK TO merging");
    check_duplicates(transaction, batch);
    throw;
  }
  transaction.run("RELEASE merging");
  if (publication.rows_updated + publication.rows_inserted < rows)
    check_duplicates(transaction, batch);
}

// Looks at the result where the counts alone cannot vouch for it.
void check_replacement(Transaction& transaction, const HeldTable& table, uint64_t rows,
                       Publication& publication) {
  const Plan& plan = plan_of(transaction.assignment());
  // Such a reference has a default that the stage does not show.
  const auto unchecked = std::ranges::find_if(table.references, [&](const Reference& reference) {
    return reference.from_itself && reference.acts && !supplies(plan, reference.columns);
  });
  const bool may_cascade = unchecked != table.references.end();
  if (!may_cascade && !table.definition.may_spare_rows) return;
  const uint64_t present = count_in_scope(transaction, plan);
  if (may_cascade && present < publication.rows_updated + publication.rows_inserted) {
    refuse_unseen_reference(plan, *unchecked);
  }
  if (present > rows) {
    publication.warnings.push_back(fmt::format(
        "{} rows of {} stand where {} were loaded. Its triggers or rules kept or added the rest.",
        present, quote(plan.display), rows));
  }
}

bool sets_nothing(const Plan& plan, const Definition& definition, const Pairing& pairing) {
  const auto is_fixed = [&](const Column& column) {
    return std::ranges::count(pairing.key, column.name) > 0 ||
           std::ranges::count(definition.always_identity, column.name) > 0;
  };
  return !pairing.key.empty() && pairing.reset.empty() &&
         std::ranges::all_of(plan.encoding.columns, is_fixed);
}

}  // namespace

void write_rows(Transaction& transaction, const Batch& batch, Mode mode, const HeldTable& table,
                uint64_t rows, Publication& publication) {
  const Assignment& assignment = transaction.assignment();
  const Plan& plan = plan_of(assignment);
  const bool replaces = mode == Mode::replace || mode == Mode::window;
  if (replaces && assignment.request.table.max_shrink < 100) {
    check_shrink(assignment, count_in_scope(transaction, plan), rows);
  }
  Names key;
  if (mode == Mode::merge) key = plan.merge_key.columns;
  if (replaces && !table.references.empty()) {
    key = choose_key(transaction, batch, table.oid, table.references);
  }
  check_identities(transaction, batch, table.definition, key);

  const Pairing pairing = pair_by(mode, plan, table.definition, table.references, key);
  const auto statements = row_statements(mode, plan, batch.stage(), table.definition, pairing);
  if (replaces) {
    replace_rows(transaction, statements, table.references, publication);
    check_replacement(transaction, table, rows, publication);
  } else if (mode == Mode::merge) {
    merge_rows(transaction, batch, table, statements, rows, publication);
  } else {
    run_row_statements(transaction, statements, publication);
  }

  const uint64_t written = publication.rows_inserted + publication.rows_updated;
  if (written < rows && !sets_nothing(plan, table.definition, pairing)) {
    publication.warnings.push_back(fmt::format(
        "the server counted {} of {} rows as written to {}. Its triggers or rules dropped the "
        "rest, or sent them elsewhere.",
        written, rows, quote(plan.display)));
  }
}

}  // namespace waybill::postgres
