#include "worker/postgres/row_statements.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

namespace waybill::postgres {
namespace {

using Counts = RowStatement::Counts;

bool is_among(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

std::string window_bound(const std::string& bound, Kind kind) {
  return kind == Kind::timestamp_tz ? "timestamptz " + literal(bound + "+00")
                                    : "timestamp " + literal(bound);
}

// That `s` is the partner of `t`, and that the load may change `t`.
std::string paired(const Plan& plan, const Names& key) {
  return same_key(plan, key) + (plan.encoding.window ? " AND " + in_scope(plan) : "");
}

std::string delete_rows(const Plan& plan, std::string_view stage, const Names& key) {
  Names conditions;
  if (plan.encoding.window) conditions.push_back(in_scope(plan));
  if (!key.empty()) {
    conditions.push_back(
        fmt::format("NOT EXISTS (SELECT FROM {} s WHERE {})", stage, same_key(plan, key)));
  }
  return fmt::format("DELETE FROM {} t{}{}", table_of(plan), conditions.empty() ? "" : " WHERE ",
                     join(conditions, " AND ", std::identity()));
}

// Empty if there is nothing to set.
std::string update_rows(const Plan& plan, std::string_view stage, const Definition& definition,
                        const Pairing& pairing) {
  Names assignments;
  for (const Column& column : plan.encoding.columns) {
    if (is_among(pairing.key, column.name) || is_among(definition.always_identity, column.name)) {
      continue;
    }
    assignments.push_back(quote_name(column.name) + " = " + staged_value(plan, column.name));
  }
  for (const std::string& name : pairing.reset)
    assignments.push_back(quote_name(name) + " = DEFAULT");
  if (assignments.empty()) return "";
  return fmt::format("UPDATE {} t SET {} FROM {} s WHERE {}", table_of(plan),
                     join(assignments, ", ", std::identity()), stage, paired(plan, pairing.key));
}

std::string insert_rows(const Plan& plan, std::string_view stage, const Definition& definition,
                        const Names& key) {
  const std::vector<Column>& columns = plan.encoding.columns;
  const bool overrides = std::ranges::any_of(columns, [&](const Column& column) {
    return is_among(definition.always_identity, column.name);
  });
  return fmt::format(
      "INSERT INTO {} ({}){} SELECT {} FROM {} s{}", table_of(plan), column_list(plan),
      overrides ? " OVERRIDING SYSTEM VALUE" : "",
      join(columns, ", ", [&](const Column& column) { return staged_value(plan, column.name); }),
      stage,
      key.empty() ? ""
                  : fmt::format(" WHERE NOT EXISTS (SELECT FROM {} t WHERE {})", table_of(plan),
                                paired(plan, key)));
}

// Each part runs when its count is asked for, and so in this order.
RowStatement as_one_statement(const std::vector<RowStatement>& statements) {
  Names parts;
  Names counts(3, "0");
  for (const RowStatement& statement : statements) {
    const auto place = static_cast<size_t>(statement.counts);
    parts.push_back(fmt::format("part{} AS ({} RETURNING 1)", place, statement.sql));
    counts[place] = fmt::format("(SELECT count(*) FROM part{})", place);
  }
  return {Counts::all, fmt::format("WITH {} SELECT {}", join(parts, ", ", std::identity()),
                                   join(counts, ", ", std::identity()))};
}

}  // namespace

std::string staged_value(const Plan& plan, std::string_view column, std::string_view alias) {
  const std::string& cast = plan.routes[find_column(plan, column).value()].cast;
  return fmt::format("{}.{}{}{}", alias, quote_name(column), cast.empty() ? "" : "::", cast);
}

std::string in_scope(const Plan& plan, std::string_view alias) {
  if (!plan.encoding.window) return "true";
  const Window& window = *plan.encoding.window;
  const Column& column = plan.encoding.columns.at(window.column);
  const Kind kind = column.rule.type.kind;
  return fmt::format("{0}.{1} >= {2} AND {0}.{1} < {3}", alias, quote_name(column.name),
                     window_bound(window.from, kind), window_bound(window.to, kind));
}

std::string same_key(const Plan& plan, const Names& key) {
  return join(key, " AND ", [&](const std::string& name) {
    return fmt::format("t.{} = {}", quote_name(name), staged_value(plan, name));
  });
}

std::vector<RowStatement> row_statements(Mode mode, const Plan& plan, std::string_view stage,
                                         const Definition& definition, const Pairing& pairing) {
  std::vector<RowStatement> statements;
  if (mode == Mode::replace || mode == Mode::window) {
    statements.push_back({Counts::deleted, delete_rows(plan, stage, pairing.key)});
  }
  if (!pairing.key.empty()) {
    std::string update = update_rows(plan, stage, definition, pairing);
    if (!update.empty()) statements.push_back({Counts::updated, std::move(update)});
  }
  statements.push_back({Counts::inserted, insert_rows(plan, stage, definition, pairing.key)});
  // The server takes no rules into a WITH.
  if (!pairing.all_at_once || definition.has_rules) return statements;
  return {as_one_statement(statements)};
}

std::string drop_duplicates(const Plan& plan, std::string_view stage, OnDuplicate keep) {
  return fmt::format(
      "DELETE FROM {0} WHERE {1} IN (SELECT {1} FROM (SELECT {1}, row_number() OVER"
      " (PARTITION BY {2} ORDER BY {1}{3}) FROM {0} s) ranked WHERE row_number > 1)",
      stage, kOrderColumn,
      join(plan.merge_key.columns, ", ",
           [&](const std::string& name) { return staged_value(plan, name); }),
      keep == OnDuplicate::last ? " DESC" : "");
}

}  // namespace waybill::postgres
