#pragma once

#include "worker/postgres/connection.h"

namespace waybill::postgres {

// Analyzes the table that a publication has changed, or adds a warning with the statement to run.
// It has a transaction of its own, so that the table's writers do not wait for it.
void refresh_statistics(Connection& connection, Publication& publication);

}  // namespace waybill::postgres
