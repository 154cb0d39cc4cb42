#pragma once

#include "worker/postgres/connection.h"

namespace waybill::postgres {

// Sweeps the ledger of the assignment's plan or, without one, every ledger of this role's.
Swept sweep(Connection& connection, const Sweep& task);

}  // namespace waybill::postgres
