#pragma once

#include <string>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"
#include "common/values/times.h"

// The zones of --timezone: a name of the IANA database, or an offset such as +05:30.
namespace waybill {

// Throws `bad_usage` if there is no such zone.
void check_zone(const std::string& name);

// Takes a timestamp without a zone as a local time in the spelling's, and gives it that zone.
Misfit local_to_utc(const Spelling& spelling, Timestamp& value);

}  // namespace waybill
