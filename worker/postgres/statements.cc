#include "worker/postgres/statements.h"

#include <fmt/core.h>

#include <algorithm>

#include "worker/postgres/connection.h"
#include "worker/target/columns.h"

namespace waybill::postgres {
namespace {

// Each column's quoted name and then its `suffix`, between commas.
template <typename Suffix>
std::string list_columns(const Plan& plan, Suffix suffix) {
  std::string list;
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const Column& column = plan.encoding.columns[i];
    list += (i > 0 ? ", " : "") + quote_name(column.name) + suffix(column, plan.routes[i]);
  }
  return list;
}

}  // namespace

std::string table_of(const Plan& plan) { return qualified(plan.schema, plan.table); }

// Autovacuum would compete with the load, and keep publication waiting for its lock.
std::string create_stage(const Plan& plan, std::string_view stage) {
  return fmt::format(
      "CREATE TABLE {} ({}) WITH (autovacuum_enabled = false)", stage,
      list_columns(plan, [](const Column&, const Route& route) { return ' ' + route.stage_type; }));
}

std::string copy_to_stage(const Plan& plan, std::string_view stage) {
  return fmt::format("COPY {} ({}) FROM STDIN (FORMAT binary)", stage, column_list(plan));
}

bool stage_can_become_table(const Plan& plan) {
  return std::ranges::all_of(plan.routes, [](const Route& route) { return route.cast.empty(); });
}

std::string rename_stage(const Plan& plan, std::string_view stage) {
  return fmt::format("ALTER TABLE {0} RESET (autovacuum_enabled); ALTER TABLE {0} RENAME TO {1}",
                     stage, quote_name(plan.table));
}

std::string create_table(const Plan& plan) {
  return fmt::format(
      "CREATE TABLE {} ({})", table_of(plan),
      list_columns(plan, [](const Column& column, const Route&) { return ' ' + column.type; }));
}

// A cast to a type with a length cuts in silence. So the cast has none, and the assignment checks.
std::string insert_from_stage(const Plan& plan, std::string_view stage,
                              const std::vector<std::string>& always_identity) {
  const bool overrides = std::ranges::any_of(plan.encoding.columns, [&](const Column& column) {
    return std::ranges::count(always_identity, column.name) > 0;
  });
  const std::string values = list_columns(plan, [](const Column&, const Route& route) {
    return route.cast.empty() ? "" : "::" + route.cast;
  });
  return fmt::format("INSERT INTO {} ({}){} SELECT {} FROM {}", table_of(plan), column_list(plan),
                     overrides ? " OVERRIDING SYSTEM VALUE" : "", values, stage);
}

}  // namespace waybill::postgres
