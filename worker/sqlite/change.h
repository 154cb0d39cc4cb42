#pragma once

#include <optional>

#include "worker/sqlite/catalog.h"

namespace waybill::sqlite {

// Does to the table what the load's mode says, or makes it, from the attached stage. It needs a
// transaction that has changed nothing yet, and that is fit only to be rolled back if this throws.
Publication change_table(TargetDatabase& target, const Assignment& assignment,
                         const std::optional<TableDefinition>& table, const Totals& totals);

// Builds a new table's indexes, and brings any table's statistics up to date.
void finish_table(Database& database, const Plan& plan, const Publication& publication);

}  // namespace waybill::sqlite
