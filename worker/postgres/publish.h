#pragma once

#include "worker/postgres/connection.h"

namespace waybill::postgres {

Publication publish(Connection& connection, const Publish& task);

}  // namespace waybill::postgres
