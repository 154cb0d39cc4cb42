#pragma once

#include "worker/postgres/connection.h"

namespace waybill::postgres {

Forgotten forget(Connection& connection);

}  // namespace waybill::postgres
