#pragma once

#include "common/model/plan.h"

namespace waybill {

// Finds among a plan's columns those that --on, --window, --primary-key and --index name, and a
// new table's key and NOT NULL where the source declares them.
void plan_keys(Plan& plan, const LoadRequest& request, const SourceShape& shape);

}  // namespace waybill
