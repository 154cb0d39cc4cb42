#pragma once

#include "common/protocol/worker_messages.h"
#include "common/sqlite/database.h"

namespace waybill::sqlite {

// Has ANALYZE look at only so many rows of each index.
void limit_analysis(Database& database);

// Builds a new table's indexes, and brings any table's statistics up to date.
void finish_table(Database& database, const Plan& plan, const Publication& publication);

}  // namespace waybill::sqlite
