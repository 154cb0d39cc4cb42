#include "worker/sqlite/statements.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/model/absence.h"
#include "common/text/printable.h"
#include "worker/publish/merged_rows.h"
#include "worker/sqlite/instants.h"
#include "worker/sqlite/spellings.h"
#include "worker/target/modes.h"

namespace waybill::sqlite {
namespace {

std::string collated(std::string_view prefix, const RowKey& key, size_t i) {
  return fmt::format("{}{} COLLATE {}", prefix, quote_name(key.columns[i]),
                     quote_name(key.collations[i]));
}

std::string collated_list(std::string_view prefix, const RowKey& key) {
  Names terms;
  for (size_t i = 0; i < key.columns.size(); ++i) terms.push_back(collated(prefix, key, i));
  return fmt::format("{}", fmt::join(terms, ", "));
}

// The table's side of the key.
Names stored_key(const Plan& plan, const RowKey& key, MergeKeys keys) {
  Names terms;
  for (const std::string& name : key.columns) {
    terms.push_back(keys.respelled ? respelled(plan, name) : "t." + quote_name(name));
  }
  return terms;
}

std::string same_key(const Plan& plan, const RowKey& key, MergeKeys keys) {
  Names terms = stored_key(plan, key, keys);
  for (size_t i = 0; i < terms.size(); ++i) terms[i] += " = " + collated("s.", key, i);
  return fmt::format("{}", fmt::join(terms, " AND "));
}

// The stage cannot be written, so rows that must be chosen or indexed are copied first.
constexpr const char* kCopiedRows = "temp._waybill_rows";

std::string rows_to_write(const Plan& plan, MergeKeys keys) {
  return (keys.repeated || keys.respelled ? kCopiedRows : "stage." + quote_name(plan.table)) +
         " AS s";
}

std::string order_of_rows(const Plan& plan) {
  std::string name = rowid_name(plan);
  if (!name.empty()) return name;
  throw Error(codes::unsuitable_table,
              fmt::format("the columns rowid, _rowid_ and oid together hide the order of the "
                          "rows for the table {}. Rename one, or leave it out with --exclude.",
                          quote(plan.table)));
}

std::string chosen_by(const Plan& plan, const TableOptions& options, const std::string& stage,
                      const RowKey& key) {
  KeyedStage keyed{.table = stage, .order = "s." + order_of_rows(plan)};
  for (size_t i = 0; i < key.columns.size(); ++i) keyed.key.push_back(collated("s.", key, i));
  return chosen_rows(plan, options, keyed);
}

// LIMIT keeps SQLite from answering out of an index that has the columns in another order, for
// which 3.40 converts each value by the affinity of the wrong column.
std::string among(const RowKey& key, const Names& stored, const std::string& from) {
  return fmt::format("({}) IN (SELECT {} FROM {}{})", staged_key(key), fmt::join(stored, ", "),
                     from, key.columns.size() > 1 ? " LIMIT -1" : "");
}

class Script {
 public:
  Script(const LoadRequest& request, const Plan& plan, const std::optional<TableDefinition>& table,
         MergeKeys keys)
      : request_(request),
        plan_(plan),
        table_(table),
        target_("main." + quote_name(plan.table)),
        keys_(keys),
        stage_(rows_to_write(plan, keys)) {}

  std::vector<Step> write() && {
    if (table_) {
      alter(*table_);
    } else {
      prepare(create_table(plan_, true));
    }
    const Mode mode = request_.table.mode;
    if (mode == Mode::merge) {
      merge();
    } else if (table_ && replaces(mode)) {
      replace(*table_);
    } else {
      insert({});
    }
    return std::move(steps_);
  }

 private:
  void prepare(std::string sql) { steps_.push_back({.head = std::move(sql)}); }

  // A type's bounds mean nothing to SQLite, so widening changes the definition's text and no row.
  // Only numbers that become text are written again, with all their digits.
  void alter(const TableDefinition& table) {
    std::string widened = table.sql;
    Names afterwards;
    for (size_t i = 0; i < plan_.routes.size(); ++i) {
      const Column& column = plan_.encoding.columns[i];
      const TableColumn* present = table.find_column(column.name);
      if (present == nullptr) {
        afterwards.push_back(fmt::format("ALTER TABLE {} ADD COLUMN {} {}", target_,
                                         quote_name(column.name), column.type));
      } else if (plan_.routes[i].alteration != Alteration::none) {
        widened = with_type(widened, column.name, column.type);
      }
      if (plan_.routes[i].alteration == Alteration::retype && !column.rule.inferred) {
        afterwards.push_back(
            fmt::format("UPDATE {0} SET {1} = quote({1}) WHERE typeof({1}) IN ('integer', 'real')",
                        target_, quote_name(column.name)));
      }
    }
    if (widened != table.sql) {
      prepare("PRAGMA writable_schema = ON");
      prepare(
          fmt::format("UPDATE main.sqlite_schema SET sql = {} WHERE type = 'table' AND name = {}",
                      string_literal(widened), string_literal(table.name)));
      prepare(fmt::format("PRAGMA main.schema_version = {}", table.schema_version + 1));
      prepare("PRAGMA writable_schema = RESET");
    }
    for (std::string& sql : afterwards) prepare(std::move(sql));
  }

  void replace(const TableDefinition& table) {
    Names old_rows;
    if (plan_.encoding.window) old_rows.push_back(in_window(plan_));
    Step removal{.effect = Effect::deletes,
                 .head = fmt::format("DELETE FROM {} AS t", target_),
                 .conditions = old_rows};
    const UniqueKey* key = kept_key(plan_, table);
    if (key == nullptr) {
      steps_.push_back(removal);
      insert({});
      return;
    }
    // A key's second row is inserted, and meets the constraint as it would in any other table.
    prepare("CREATE TEMP TABLE _waybill_chosen (id INTEGER PRIMARY KEY)");
    prepare(fmt::format(
        "INSERT INTO temp._waybill_chosen SELECT min(s.{}) FROM {} WHERE {} GROUP BY {}",
        order_of_rows(plan_), stage_,
        key_among(*key, fmt::format("{} AS t{}", target_,
                                    old_rows.empty() ? "" : " WHERE " + old_rows[0])),
        staged_key(*key)));
    removal.conditions.push_back(fmt::format("({}) IN (SELECT {} FROM {}) IS NOT TRUE",
                                             collated_list("t.", *key),
                                             name_list("s.", key->columns), stage_));
    steps_.push_back(removal);
    Names values = assignments("s.", key->columns);
    for (const TableColumn& column : table.columns) {
      if (column.generated || stages(plan_, {column.name}) || identifies(column.name)) continue;
      values.push_back(quote_name(column.name) + " = " + column.default_value);
    }
    if (values.empty()) values = assignments("s.", {});
    update(*key, values, {chosen("IN")});
    insert({chosen("NOT IN")});
  }

  // A row that stays keeps these, even if the source lacks them.
  bool identifies(const std::string& column) const {
    const auto primary = [&](const UniqueKey& key) {
      return key.kind == ConstraintKind::primary && has_name(key.columns, column);
    };
    const auto referred = [&](const ForeignKey& key) {
      return has_name(key.parent_columns, column);
    };
    return std::ranges::any_of(table_->unique_keys, primary) ||
           std::ranges::any_of(table_->referrers, referred);
  }

  void merge() {
    const RowKey key = merge_key(plan_, table_);
    if (keys_.repeated || keys_.respelled) copy_rows(key);
    if (!table_) return insert({});
    const Names values = assignments("s.", key.columns);
    const bool indexed = table_->find_unique(key.columns) != nullptr && !keys_.respelled;
    // One pass will do where nothing can tell that a row which is updated was first tried as new.
    if (!values.empty() && !table_->reacts && every_column() && indexed) {
      insert({"true"});
      steps_.back().effect = Effect::upserts;
      steps_.back().tail =
          fmt::format(" ON CONFLICT ({}) DO UPDATE SET {} WHERE {}()", name_list("", key.columns),
                      fmt::join(assignments("excluded.", key.columns), ", "), kTally);
      return;
    }
    if (!values.empty()) update(key, values, {});
    // NOT IN would scan the table for each new row, in case a NULL made the answer unknown.
    insert({indexed
                ? fmt::format("NOT EXISTS (SELECT 1 FROM {} AS t WHERE {})", target_,
                              same_key(plan_, key, keys_))
                : among(key, stored_key(plan_, key, keys_), target_ + " AS t") + " IS NOT TRUE"});
  }

  // Each keeps its rowid, by which a row that is refused is found in the stage.
  void copy_rows(const RowKey& key) {
    const std::string stage = "stage." + quote_name(plan_.table);
    prepare(fmt::format("CREATE TABLE {} AS SELECT * FROM {} LIMIT 0", kCopiedRows, stage));
    prepare(fmt::format("INSERT INTO {0} ({1}, {2}) SELECT {3}, {2} FROM ({4})", kCopiedRows,
                        order_of_rows(plan_), fmt::join(staged_names(plan_), ", "), kOrderColumn,
                        chosen_by(plan_, request_.table, stage, key)));
    if (!keys_.respelled) return;
    prepare(fmt::format("CREATE UNIQUE INDEX temp._waybill_row_keys ON _waybill_rows ({})",
                        collated_list("", key)));
  }

  std::string chosen(std::string_view test) const {
    return fmt::format("+s.{} {} temp._waybill_chosen", order_of_rows(plan_), test);
  }

  Names assignments(const std::string& from, const Names& except) const {
    Names values;
    for (size_t i = 0; i < plan_.routes.size(); ++i) {
      if (has_name(except, plan_.encoding.columns[i].name)) continue;
      const std::string name = quote_name(plan_.encoding.columns[i].name);
      values.push_back(name + " = " + merged_value(plan_, i, from + name, "t." + name));
    }
    return values;
  }

  std::string new_values() const {
    if (!stages_absences(plan_)) return "*";
    Names values;
    for (size_t i = 0; i < plan_.routes.size(); ++i) {
      const std::string& name = plan_.encoding.columns[i].name;
      const TableColumn* old = table_ ? table_->find_column(name) : nullptr;
      values.push_back(merged_value(plan_, i, "s." + quote_name(name),
                                    old != nullptr ? old->default_value : "NULL"));
    }
    return fmt::format("{}", fmt::join(values, ", "));
  }

  // In the table's order too, which lets SQLite move whole records.
  bool every_column() const {
    if (stages_absences(plan_)) return false;
    return !table_ || std::ranges::equal(table_->columns, plan_.encoding.columns, same_name,
                                         &TableColumn::name, &Column::name);
  }

  bool may_roll_back() const { return !table_ || !table_->reacts; }

  void update(const RowKey& key, const Names& values, Names conditions) {
    // Statistics from when the table was small would have it scanned for each row of the stage.
    const int64_t counted = table_.value().counted_rows;
    if (counted > 0 && outdates_statistics(0, counted)) prepare(analyze(plan_));
    conditions.push_back(same_key(plan_, key, keys_));
    steps_.push_back(
        {Effect::updates, "UPDATE",
         fmt::format(" {} AS t SET {} FROM {}", target_, fmt::join(values, ", "), stage_),
         std::move(conditions), "", may_roll_back()});
  }

  void insert(Names conditions) {
    steps_.push_back(
        {Effect::inserts, "INSERT",
         fmt::format(" INTO {}{} SELECT {} FROM {}", target_,
                     every_column() ? "" : " (" + column_list(plan_) + ")", new_values(), stage_),
         std::move(conditions), "", may_roll_back()});
  }

  const LoadRequest& request_;
  const Plan& plan_;
  const std::optional<TableDefinition>& table_;
  std::string target_;
  MergeKeys keys_;
  std::string stage_;
  std::vector<Step> steps_;
};

}  // namespace

std::string Step::sql() const {
  return fmt::format("{}{}{}{}{}{}", verb, may_roll_back ? " OR ROLLBACK" : "", head,
                     conditions.empty() ? "" : " WHERE ", fmt::join(conditions, " AND "), tail);
}

std::string Step::sql_where(const std::string& condition) const {
  Step narrowed = *this;
  narrowed.conditions.push_back(condition);
  narrowed.may_roll_back = false;
  return narrowed.sql();
}

std::vector<Step> publication_steps(const LoadRequest& request, const Plan& plan,
                                    const std::optional<TableDefinition>& table, MergeKeys keys) {
  return Script(request, plan, table, keys).write();
}

Comparison compare_rows(const Plan& plan, const std::optional<TableDefinition>& table,
                        MergeKeys keys) {
  Comparison sql{.stage = rows_to_write(plan, keys),
                 .same_key = same_key(plan, merge_key(plan, table), keys)};
  for (const Column& column : plan.encoding.columns) {
    sql.staged.push_back("s." + quote_name(column.name));
    sql.stored.push_back("t." + quote_name(column.name));
  }
  return sql;
}

std::string chosen_of_stage(const Plan& plan, const TableOptions& options,
                            const std::string& stage) {
  RowKey key{plan.merge_key.columns};
  for (const std::string& name : key.columns) {
    const std::string collation = note(plan, kCollationNote + name);
    key.collations.push_back(collation.empty() ? "BINARY" : collation);
  }
  return chosen_by(plan, options, stage, key);
}

Names index_statements(const Plan& plan, Database* database) {
  Names names;
  const auto taken = [&](const std::string& name) {
    return has_name(names, name) ||
           (database != nullptr &&
            database->integer("SELECT 1 FROM main.sqlite_schema WHERE name = ? COLLATE NOCASE",
                              name) != 0);
  };
  Names statements;
  for (const Key& index : plan.indexes) {
    const std::string stem = fmt::format("{}_{}_idx", plan.table, fmt::join(index.columns, "_"));
    std::string name = stem;
    for (int number = 1; taken(name); ++number) name = stem + std::to_string(number);
    statements.push_back(fmt::format("CREATE INDEX main.{} ON {} ({})", quote_name(name),
                                     quote_name(plan.table), name_list("", index.columns)));
    names.push_back(name);
  }
  return statements;
}

std::string create_table(const Plan& plan, bool with_key) {
  Names lines;
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const Column& column = plan.encoding.columns[i];
    const bool required =
        (column.not_null && !column.merge_key) || has_name(plan.primary_key.columns, column.name);
    lines.push_back(fmt::format("{} {}{}", quote_name(column.name), plan.routes[i].stage_type,
                                required ? " NOT NULL" : ""));
  }
  if (with_key && !plan.primary_key.columns.empty()) {
    lines.push_back(fmt::format("PRIMARY KEY ({})", name_list("", plan.primary_key.columns)));
  }
  return fmt::format("CREATE TABLE {} (\n  {}\n)", quote_name(plan.table),
                     fmt::join(lines, ",\n  "));
}

const UniqueKey* kept_key(const Plan& plan, const TableDefinition& table) {
  for (const UniqueKey& key : table.unique_keys) {
    const auto refers = [&](const ForeignKey& referrer) {
      return same_names(referrer.parent_columns, key.columns);
    };
    if (!key.partial && stages(plan, key.columns) && std::ranges::any_of(table.referrers, refers)) {
      return &key;
    }
  }
  return nullptr;
}

RowKey merge_key(const Plan& plan, const std::optional<TableDefinition>& table) {
  const Names& columns = plan.merge_key.columns;
  return table ? table->key_of(columns) : RowKey{columns, Names(columns.size(), "BINARY")};
}

bool stages(const Plan& plan, const Names& columns) {
  return std::ranges::all_of(columns, [&](const std::string& name) {
    return std::ranges::any_of(plan.encoding.columns,
                               [&](const Column& column) { return same_name(column.name, name); });
  });
}

std::string rowid_name(const Plan& plan) {
  for (const char* name : {"rowid", "_rowid_", "oid"}) {
    if (!stages(plan, {name})) return name;
  }
  return {};
}

std::string name_list(std::string_view prefix, const Names& columns) {
  std::string list;
  for (const std::string& column : columns) {
    list += fmt::format("{}{}{}", list.empty() ? "" : ", ", prefix, quote_name(column));
  }
  return list;
}

std::string staged_key(const RowKey& key) { return collated_list("s.", key); }

std::string key_among(const RowKey& key, const std::string& from) {
  return among(key, stored_key({}, key, {}), from);
}

std::string analyze(const Plan& plan) { return "ANALYZE main." + quote_name(plan.table); }

}  // namespace waybill::sqlite
