#include "worker/sqlite/change.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <algorithm>
#include <vector>

#include "worker/sqlite/instants.h"
#include "worker/sqlite/plan.h"
#include "worker/sqlite/references.h"
#include "worker/sqlite/repeats.h"
#include "worker/sqlite/statements.h"
#include "worker/sqlite/violations.h"
#include "worker/target/modes.h"

namespace waybill::sqlite {
namespace {

// How many rows of each index ANALYZE looks at.
constexpr int64_t kSampledRows = 100'000;

void limit_analysis(Database& database) {
  database.execute(fmt::format("PRAGMA analysis_limit = {}", kSampledRows));
}

class Change {
 public:
  Change(TargetDatabase& target, const Assignment& assignment,
         const std::optional<TableDefinition>& table, const Totals& totals)
      : target_(target),
        assignment_(assignment),
        options_(assignment.request.table),
        plan_(plan_of(assignment)),
        table_(table),
        staged_(totals.digest.rows),
        publication_{.totals = totals, .created = !table} {
    limit_analysis(target);
    if (plan_.encoding.window) window_.emplace(target, plan_);
    if (define_tally(tally) != SQLITE_OK) target.fail();
  }
  Change(Change&&) = delete;
  ~Change() { define_tally(nullptr); }

  Publication make() {
    try {
      apply();
    } catch (const Error&) {
      if (window_) window_->check();
      throw;
    }
    return publication_;
  }

 private:
  int define_tally(void (*function)(sqlite3_context*, int, sqlite3_value**)) {
    return sqlite3_create_function(target_.handle(), kTally, 0, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                   &publication_.rows_updated, function, nullptr, nullptr);
  }

  static void tally(sqlite3_context* context, int /*count*/, sqlite3_value** /*values*/) {
    ++*static_cast<uint64_t*>(sqlite3_user_data(context));
    sqlite3_result_int(context, 1);
  }

  void apply() {
    const bool replaces = options_.mode == Mode::replace || options_.mode == Mode::window;
    const uint64_t old_rows = replaces ? count_old_rows() : 0;
    if (replaces) check_shrink(assignment_, old_rows, staged_);
    const bool repeats = options_.mode == Mode::merge && has_repeats();
    steps_ = publication_steps(assignment_.request, plan_, table_, repeats);

    defer_references();
    std::optional<References> references;
    if (table_) references.emplace(target_, assignment_, *table_);
    for (const Step& step : steps_) {
      run(step);
      if (step.effect == Effect::deletes) references.value().check_deleted();
    }
    if (references) references->check();
    if (table_ && table_->reacts) {
      warn_of_shortfall(old_rows, repeats
                                      ? target_.integer("SELECT count(*) FROM temp._waybill_chosen")
                                      : staged_);
    }
  }

  // Zero where nothing depends on it, since it takes a pass over the table.
  uint64_t count_old_rows() {
    if (!table_ || (options_.max_shrink >= 100 && !table_->reacts) || !has_window_column())
      return 0;
    return target_.integer(fmt::format("SELECT count(*) FROM main.{} AS t{}",
                                       quote_name(plan_.table),
                                       window_ ? " WHERE " + in_window(plan_) : ""));
  }

  // --add-columns may be about to add it.
  bool has_window_column() const {
    const std::optional<Window>& window = plan_.encoding.window;
    return !window || table_->find_column(plan_.encoding.columns[window->column].name) != nullptr;
  }

  bool has_repeats() {
    const auto key = repeated_key(target_, plan_, merge_key(plan_, table_), staged_);
    if (key && options_.on_duplicate == OnDuplicate::refuse) {
      refuse_duplicate_key(assignment_, *key);
    }
    return key.has_value();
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
      case Effect::deletes: publication_.rows_deleted = changed; break;
      case Effect::updates: publication_.rows_updated = changed; break;
      case Effect::inserts: publication_.rows_inserted = changed; break;
      case Effect::upserts: publication_.rows_inserted = changed - publication_.rows_updated; break;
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

  void warn_of_shortfall(uint64_t old_rows, uint64_t new_rows) {
    const uint64_t taken = publication_.rows_inserted + publication_.rows_updated;
    // A merge of nothing but its key has nothing to update.
    const bool only_keys = plan_.merge_key.columns.size() == plan_.routes.size();
    if (taken < new_rows && !only_keys) {
      publication_.warnings.push_back(
          fmt::format("the table took {} of the {} rows; its triggers or conflict clauses left out "
                      "the others.",
                      taken, new_rows));
    }
    const uint64_t replaced = publication_.rows_deleted + publication_.rows_updated;
    if (replaced < old_rows) {
      publication_.warnings.push_back(
          fmt::format("the load replaced {} of the {} old rows; the table's triggers or conflict "
                      "clauses kept it from the others.",
                      replaced, old_rows));
    }
  }

  TargetDatabase& target_;
  const Assignment& assignment_;
  const TableOptions& options_;
  const Plan& plan_;
  const std::optional<TableDefinition>& table_;
  uint64_t staged_;
  Publication publication_;
  std::optional<WindowFunction> window_;
  std::vector<Step> steps_;
};

// All that ANALYZE learns of a table without indexes is its count, for which it reads every page.
// A large one that has hardly changed is spared that.
bool adjust_count(Database& database, const Plan& plan, const Publication& publication) {
  if (publication.created || !has_table(database, "sqlite_stat1")) return false;
  const auto inserted = static_cast<int64_t>(publication.rows_inserted);
  const auto deleted = static_cast<int64_t>(publication.rows_deleted);
  database.run(
      "UPDATE main.sqlite_stat1 SET stat = CAST(stat + ?2 AS TEXT) "
      "WHERE tbl = ?1 COLLATE NOCASE AND idx IS NULL AND stat + 0 > ?3 "
      "AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, 'main'))",
      plan.table, inserted - deleted, 10 * std::max(kSampledRows, inserted + deleted));
  return sqlite3_changes64(database.handle()) > 0;
}

}  // namespace

Publication change_table(TargetDatabase& target, const Assignment& assignment,
                         const std::optional<TableDefinition>& table, const Totals& totals) {
  return Change(target, assignment, table, totals).make();
}

void finish_table(Database& database, const Plan& plan, const Publication& publication) {
  if (publication.created) {
    for (const std::string& sql : index_statements(plan, &database)) database.execute(sql);
  }
  if (adjust_count(database, plan, publication)) return;
  limit_analysis(database);
  database.execute(analyze(plan));
}

}  // namespace waybill::sqlite
