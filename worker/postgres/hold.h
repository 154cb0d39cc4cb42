#pragma once

#include <string>
#include <string_view>

#include "worker/postgres/rows.h"

namespace waybill::postgres {

[[noreturn]] void throw_table_changed(const Plan& plan, std::string_view how);

// The weakest lock under which a load ends as if nobody else had written meanwhile. None makes
// readers wait, but the one that ALTER TABLE would take in any case.
std::string lock_table(Mode mode, const Plan& plan, bool referenced);

// Locks an existing table, refuses it unless the plan still suits it, and adds or widens columns.
HeldTable hold_table(Transaction& transaction, const Place& place);

}  // namespace waybill::postgres
