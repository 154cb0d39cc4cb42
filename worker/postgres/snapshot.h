#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/postgres/arms.h"
#include "worker/postgres/catalog.h"
#include "worker/target/scan.h"

// One snapshot of an existing table, which `waybill audit` reads on several connections. It writes
// nothing, and needs no right but to select from the table.
namespace waybill::postgres {

// Throws `table_missing` or `permission_denied`.
Place find_audited_table(Connection& connection);

// Each begins the transaction, which must not have been made to commit synchronously.
TableSnapshot export_snapshot(Transaction& transaction, const Place& place);
void import_snapshot(Transaction& transaction, const std::string& token);

// For the snapshot's plan, with any of its columns.
AuditedRows rows_of_table(const Plan& plan);

// A stage's column as `rows_of_table` will give it once it is published. From here on the
// transaction prints values as an audit does.
std::vector<std::string> published_values(Transaction& transaction, const Plan& plan);

// The plan as a snapshot of its table would have it, if that differs: there money is text.
std::optional<Plan> plan_of_table(Plan plan);

}  // namespace waybill::postgres
