#pragma once

#include "worker/mssql/session.h"

namespace waybill::mssql {

// Looks in the plan's ledger or, without a plan, in every one that the user may change.
Swept sweep(Session& session, const Sweep& task);

}  // namespace waybill::mssql
