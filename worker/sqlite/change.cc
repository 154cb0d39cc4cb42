#include "worker/sqlite/change.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <vector>

#include "worker/publish/merged_rows.h"
#include "worker/publish/publish.h"
#include "worker/sqlite/instants.h"
#include "worker/sqlite/named_table.h"
#include "worker/sqlite/plan.h"
#include "worker/sqlite/references.h"
#include "worker/sqlite/removals.h"
#include "worker/sqlite/repeats.h"
#include "worker/sqlite/spellings.h"
#include "worker/sqlite/statements.h"
#include "worker/sqlite/statistics.h"
#include "worker/sqlite/violations.h"
#include "worker/target/modes.h"

namespace waybill::sqlite {
namespace {

// Whether the stage can go into the table as it is, and gives it all that it needs.
bool takes_stage(const Assignment& assignment, const TableDefinition& table) {
  const Plan& plan = plan_of(assignment);
  const auto present = [&](const Column& planned) {
    const TableColumn* found = table.find_column(planned.name);
    return found != nullptr && !found->generated && same_name(found->type.declared, planned.type);
  };
  const auto served = [&](const TableColumn& column) {
    return column.generated || !assignment.request.table.require_columns ||
           stages(plan, {column.name});
  };
  return std::ranges::all_of(plan.encoding.columns, present) &&
         std::ranges::all_of(table.columns, served);
}

void check_definition(const Assignment& assignment, const TableDefinition& table) {
  const Plan& plan = plan_of(assignment);
  if (!plan.creates) {
    if (table.fingerprint == plan.definition) return;
    // Another load may have made the very alterations that this one planned.
    const auto alters = [](const Route& route) { return route.alteration != Alteration::none; };
    if (std::ranges::none_of(plan.routes, alters) || !takes_stage(assignment, table)) {
      throw_table_changed(plan, "was altered");
    }
  } else if (!takes_stage(assignment, table)) {
    throw_table_changed(plan, "was made with other columns");
  }
}

class Change final : public TableWriter {
 public:
  Change(TargetDatabase& target, const Assignment& assignment)
      : target_(target),
        assignment_(assignment),
        options_(assignment.request.table),
        plan_(plan_of(assignment)),
        named_(&target, assignment, plan_.table, target.find_table(plan_.table)),
        table_(named_.definition()),
        speller_(target, plan_) {
    limit_analysis(target);
    if (plan_.encoding.window) window_.emplace(target, plan_);
    if (define_tally(tally) != SQLITE_OK) target.fail();
  }
  Change(Change&&) = delete;
  ~Change() override { define_tally(nullptr); }

  Publication publish(const Publish& task) {
    try {
      return publish_rows(*this, assignment_, task);
    } catch (const Error&) {
      if (window_) window_->check();
      throw;
    }
  }

 private:
  Table& table() override { return named_; }

  uint64_t choose_rows(uint64_t staged) override {
    staged_ = staged;
    if (options_.mode != Mode::merge) return staged;
    const RowKey key = merge_key(plan_, table_);
    const auto twice = repeated_key(target_, plan_, key, staged);
    if (!twice) return staged;
    if (!chooses_rows(options_)) refuse_duplicate_key(assignment_, *twice);
    keys_.repeated = true;
    return target_.integer(
        fmt::format("SELECT count(*) FROM (SELECT 1 FROM stage.{} AS s GROUP BY {})",
                    quote_name(plan_.table), staged_key(key)));
  }

  void hold() override {
    if (!table_) return;
    check_definition(assignment_, *table_);
    keys_.respelled = speller_.finds_other_spellings();
  }

  Written write(uint64_t /*rows*/) override {
    steps_ = publication_steps(assignment_.request, plan_, table_, keys_);
    defer_references();
    std::optional<References> references;
    std::optional<Removals> removals;
    if (table_) references.emplace(target_, assignment_, *table_);
    if (table_ && table_->reacts) removals.emplace(target_, table_->name);
    for (const Step& step : steps_) {
      if (removals) removals->expect_deletions(step.effect == Effect::deletes);
      run(step);
      if (step.effect == Effect::deletes) references.value().check_deleted();
    }
    if (references) references->check();
    if (removals) written_.removed = removals->count();
    return written_;
  }

  void finish(Publication& publication) override { finish_table(target_, plan_, publication); }

  std::string scope() override { return window_ ? in_window(plan_) : "true"; }

  Comparison comparison() override { return compare_rows(plan_, table_, keys_); }

  int define_tally(void (*function)(sqlite3_context*, int, sqlite3_value**)) {
    return sqlite3_create_function(target_.handle(), kTally, 0, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   &written_.updated, function, nullptr, nullptr);
  }

  static void tally(sqlite3_context* context, int /*count*/, sqlite3_value** /*values*/) {
    ++*static_cast<uint64_t*>(sqlite3_user_data(context));
    sqlite3_result_int(context, 1);
  }

  // It lasts until the transaction ends.
  void defer_references() { target_.execute("PRAGMA defer_foreign_keys = ON"); }

  void run(const Step& step) {
    if (step.verb.empty()) {
      target_.execute(step.sql());
    } else if (const std::optional<std::string> complaint = attempt(step.sql())) {
      const std::optional<int64_t> row = find_refused_row(step);
      if (!row) replay_until(step);
      refuse_row(target_, plan_, target_.find_table(plan_.table).value(), *complaint, row);
    }
    const uint64_t changed = sqlite3_changes64(target_.handle());
    switch (step.effect) {
      case Effect::prepares: break;
      case Effect::deletes: written_.deleted = changed; break;
      case Effect::updates: written_.updated = changed; break;
      case Effect::inserts: written_.inserted = changed; break;
      case Effect::upserts: written_.inserted = changed - written_.updated; break;
    }
  }

  // Returns what SQLite says of a constraint that the statement breaks.
  std::optional<std::string> attempt(const std::string& sql) {
    try {
      target_.execute(sql);
      return {};
    } catch (const Error& error) {
      if (!error.failure().is(codes::constraint_violation)) throw;
      return sqlite3_errmsg(target_.handle());
    }
  }

  // Starts again, in a transaction that is never committed.
  void replay_until(const Step& failed) {
    if (sqlite3_get_autocommit(target_.handle()) == 0) target_.execute("ROLLBACK");
    target_.execute("BEGIN IMMEDIATE");
    defer_references();
    for (const Step* step = steps_.data(); step != &failed; ++step) target_.execute(step->sql());
  }

  // Halves the stage until one row is left, keeping each half that the table takes.
  std::optional<int64_t> find_refused_row(const Step& step) {
    const std::string rowid = rowid_name(plan_);
    if (rowid.empty()) return {};
    const auto takes = [&](int64_t first, int64_t last) {
      return !attempt(step.sql_where(fmt::format("s.{} BETWEEN {} AND {}", rowid, first, last)));
    };
    replay_until(step);
    int64_t first = 1;
    for (auto last = static_cast<int64_t>(staged_); first <= last;) {
      const int64_t middle = first + ((last - first) / 2);
      target_.execute("SAVEPOINT half");
      if (takes(first, middle)) {
        target_.execute("RELEASE half");
        first = middle + 1;
        continue;
      }
      last = middle;
      if (sqlite3_get_autocommit(target_.handle()) == 0) {
        target_.execute("ROLLBACK TO half; RELEASE half");
      } else {  // A conflict clause or a trigger has ended the transaction.
        replay_until(step);
        if (!takes(1, first - 1)) break;
      }
      if (first == last) return first;
    }
    return {};
  }

  TargetDatabase& target_;
  const Assignment& assignment_;
  const TableOptions& options_;
  const Plan& plan_;
  NamedTable named_;
  const std::optional<TableDefinition>& table_;
  Speller speller_;
  std::optional<WindowFunction> window_;
  uint64_t staged_ = 0;
  MergeKeys keys_;
  std::vector<Step> steps_;
  Written written_;
};

class Adoption final : public TableWriter {
 public:
  Adoption(Database& stage, const Assignment& assignment)
      : stage_(stage),
        plan_(plan_of(assignment)),
        table_(&stage, assignment, plan_.table, std::nullopt) {}

  Table& table() override { return table_; }
  Written write(uint64_t rows) override { return {.inserted = rows}; }
  void finish(Publication& publication) override { finish_table(stage_, plan_, publication); }

 private:
  Database& stage_;
  const Plan& plan_;
  NamedTable table_;
};

}  // namespace

Publication change_table(TargetDatabase& target, const Assignment& assignment,
                         const Publish& task) {
  return Change(target, assignment).publish(task);
}

Publication adopt_table(Database& stage, const Assignment& assignment, const Publish& task) {
  Adoption adoption(stage, assignment);
  return publish_rows(adoption, assignment, task);
}

}  // namespace waybill::sqlite
