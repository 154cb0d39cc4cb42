#pragma once

#include "worker/postgres/connection.h"

namespace waybill::postgres {

Probed probe(Connection& connection);
Plan make_plan(Connection& connection, const MakePlan& task);

}  // namespace waybill::postgres
