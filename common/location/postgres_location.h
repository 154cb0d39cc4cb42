#pragma once

#include <string>

#include "common/location/target_location.h"

namespace waybill {

// Everything that libpq would take from `url`, a service file and the PG* variables, spelled out.
// Sets PGSERVICE for a moment if the URL names a service, so no other thread may use the
// environment then.
TargetLocation locate_postgres(const std::string& url);

}  // namespace waybill
