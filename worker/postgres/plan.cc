#include "worker/postgres/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/text/printable.h"
#include "worker/postgres/catalog.h"
#include "worker/postgres/ledger.h"
#include "worker/postgres/statements.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

constexpr size_t kMaxColumns = 1600;
constexpr std::array<std::string_view, 6> kSystemColumns{"tableoid", "xmin", "cmin",
                                                         "xmax",     "cmax", "ctid"};

Place find_loadable_table(Transaction& transaction, const LoadRequest& request) {
  Place place = find_table(transaction, parse_table_name(request.table.name));
  check_table(request, place.display(), place.exists);
  check_rights(transaction, place);
  return place;
}

// A trailing underscore folds away, so tomorrow's file still matches the column.
void avoid_system_columns(Plan& plan) {
  std::vector<Column>& columns = plan.encoding.columns;
  for (Column& column : columns) {
    if (std::ranges::count(kSystemColumns, column.name) == 0) continue;
    std::string name = column.name + '_';
    while (std::ranges::count(columns, name, &Column::name) > 0) name += '_';
    plan.warnings.push_back(fmt::format("PostgreSQL reserves the column name {}, so it is {}.",
                                        quote(column.name), quote(name)));
    column.name = name;
  }
}

std::vector<std::string> statements_of(const Plan& plan, const Definition& definition,
                                       const std::string& stage) {
  std::vector<std::string> statements{create_stage(plan, stage), copy_to_stage(plan, stage)};
  if (plan.creates && stage_can_become_table(plan)) {
    statements.push_back(rename_stage(plan, stage));
    return statements;
  }
  if (plan.creates) statements.push_back(create_table(plan));
  statements.push_back(insert_from_stage(plan, stage, definition.always_identity));
  statements.push_back("DROP TABLE " + stage);
  return statements;
}

}  // namespace

void probe(Connection& connection) {
  Transaction transaction(connection);
  const LoadRequest& request = connection.assignment().request;
  if (!request.table.name.empty()) find_loadable_table(transaction, request);
}

Plan make_plan(Connection& connection, const MakePlan& task) {
  const Assignment& assignment = connection.assignment();
  Transaction transaction(connection);
  const Place place = find_loadable_table(transaction, assignment.request);
  const Definition definition = place.exists ? read_definition(transaction, place) : Definition{};
  const TypeSystem types{
      .max_name_bytes = kMaxNameBytes,
      .max_columns = kMaxColumns,
      .inferred = inferred_type,
      .named = [&](const std::string& name) { return find_type(transaction, name); }};

  Plan plan = plan_columns(assignment.request, task, place.display(),
                           place.exists ? std::optional(definition.columns) : std::nullopt, types);
  avoid_system_columns(plan);
  plan.schema = place.schema;
  plan.table = place.table;
  plan.definition = definition.fingerprint;
  plan.row_bytes = kRowBytes;
  choose_ledger(transaction, plan);
  plan.statements = statements_of(
      plan, definition, qualified(plan.schema, stage_name(assignment.job, assignment.batch)));
  return plan;
}

}  // namespace waybill::postgres
