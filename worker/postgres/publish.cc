#include "worker/postgres/publish.h"

#include <fmt/core.h>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/postgres/conversions.h"
#include "worker/postgres/errors.h"
#include "worker/postgres/hold.h"
#include "worker/postgres/keys.h"
#include "worker/postgres/named_table.h"
#include "worker/postgres/rows.h"
#include "worker/postgres/sequences.h"
#include "worker/postgres/stage.h"
#include "worker/postgres/statements.h"
#include "worker/publish/merged_rows.h"
#include "worker/publish/publish.h"
#include "worker/target/modes.h"

namespace waybill::postgres {
namespace {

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
    if (transaction.assignment().request.table.mode != Mode::create &&
        error.state() != sqlstate::kDuplicateObject) {
      throw_table_changed(plan, "was made by someone else");
    }
    throw Error(codes::table_exists,
                fmt::format("a table or a type called {} exists. Choose another name with --table, "
                            "or add to a table with --mode append.",
                            quote(plan.display)));
  }
}

class Writer final : public TableWriter {
 public:
  Writer(Transaction& transaction, const Batch& batch)
      : transaction_(transaction),
        batch_(batch),
        request_(transaction.assignment().request),
        plan_(plan_of(transaction.assignment())),
        table_(transaction, {NamePart{plan_.schema, plan_.schema}, {plan_.table, plan_.table}},
               batch.ledger().schema) {}

  Table& table() override { return table_; }

  void prepare() override {
    // With the server's default, a join or an index of a million rows goes through temporary files.
    transaction_.run(
        "SELECT set_config(name, '128MB', true) FROM "
        "unnest('{work_mem,maintenance_work_mem}'::text[])"
        " name WHERE pg_size_bytes(current_setting(name)) < pg_size_bytes('128MB')");
    check_conversions(transaction_, batch_);
  }

  uint64_t choose_rows(uint64_t staged) override {
    if (request_.table.mode != Mode::merge) return staged;
    analyze_stage(transaction_, batch_, plan_.merge_key.columns);
    if (!chooses_rows(request_.table)) return staged;
    return staged -
           transaction_.run(drop_duplicates(plan_, request_.table, batch_.stage())).rows_changed();
  }

  void lock_name() override {
    transaction_.run(take_exclusive(name_lock(plan_.schema, plan_.table)));
    table_.look_again();
  }

  void hold() override {
    if (!table_.exists()) return;
    held_ = hold_table(transaction_, table_.place());
    table_.define(held_.definition);
    sequences_ = plan_sequences(transaction_, table_, batch_);
  }

  Written write(uint64_t rows) override {
    if (!table_.exists()) return make_table(rows);
    if (const std::string alteration = alter_table(plan_); !alteration.empty()) {
      transaction_.run(alteration);
    }
    const Written written = write_rows(transaction_, batch_, request_.table.mode, held_, rows);
    table_.define(held_.definition);
    return written;
  }

  void finish(Publication& publication) override {
    if (!sequences_.moves.empty()) transaction_.run(sequences_.moves);
    publication.warnings = sequences_.warnings;
  }

  std::string scope() override { return in_scope(plan_); }

  // A type such as json has no equality, so what the server converts is compared as it prints it.
  Comparison comparison() override {
    Comparison sql{.stage = batch_.stage() + " s",
                   .same_key = same_key(plan_, plan_.merge_key.columns)};
    for (size_t i = 0; i < plan_.routes.size(); ++i) {
      const Column& column = plan_.encoding.columns[i];
      const bool converted = !plan_.routes[i].cast.empty();
      sql.staged.push_back(staged_value(plan_, column.name) +
                           (converted ? "::" + column.type + "::text" : ""));
      sql.stored.push_back("t." + quote_name(column.name) + (converted ? "::text" : ""));
    }
    return sql;
  }

 private:
  Written make_table(uint64_t rows) {
    if (request_.table.mode == Mode::merge) check_duplicates(transaction_, batch_);
    if (stage_can_become_table(request_, plan_)) {
      claim_name(transaction_, plan_, rename_stage(plan_, batch_.stage()));
    } else {
      claim_name(transaction_, plan_, create_table(plan_));
      rows = write_rows(transaction_, batch_, Mode::append, held_, rows).inserted;
    }
    for (const std::string& statement : build_indexes(plan_)) transaction_.run(statement);
    table_.look_again();
    return {.inserted = rows};
  }

  Transaction& transaction_;
  const Batch& batch_;
  const LoadRequest& request_;
  const Plan& plan_;
  NamedTable table_;
  HeldTable held_;
  SequenceMoves sequences_;
};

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
      batch.stage(),
      Batch::read_record(run_on_stage(transaction, batch, lock_stage + batch.select_record())),
      task.fence);
  check_totals(transaction, batch, task.totals);
  check_staged_rows(connection.assignment(), batch.stage(), count_staged_rows(transaction, batch),
                    task.totals.digest.rows);

  Writer writer(transaction, batch);
  Publication publication = publish_rows(writer, connection.assignment(), task);
  transaction.run("DROP TABLE IF EXISTS " + batch.stage());  // It may have become the table.
  batch.record_publication(transaction, publication);
  fault::point("target.before_publish_commit");
  transaction.commit();
  fault::point("target.after_publish_commit");
  return publication;
}

}  // namespace waybill::postgres
