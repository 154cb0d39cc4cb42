#pragma once

#include "common/model/input.h"
#include "common/model/plan.h"

namespace waybill {

// Puts --date-format, --round, --timezone and --dst into the rules of a plan's columns, which have
// their types by now. A flag names a column as the table or as the source does; a name that matches
// none is `bad_usage`. A flag that can have no effect adds a warning.
void apply_value_options(Plan& plan, const InputOptions& input);

}  // namespace waybill
