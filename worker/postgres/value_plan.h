#pragma once

#include "worker/postgres/transaction.h"

namespace waybill::postgres {

// Tells the plan's encoding what the server would otherwise decide, or refuse without naming a row:
// the parts of the types that it converts, its zone, its encoding and its version. Throws
// `bad_usage` for a window's bound that needs --timezone.
void plan_values(Transaction& transaction, const SourceShape& shape, Plan& plan);

}  // namespace waybill::postgres
