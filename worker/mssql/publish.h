#pragma once

#include "worker/mssql/session.h"

namespace waybill::mssql {

Publication publish(Session& session, const Publish& task);

}  // namespace waybill::mssql
