#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "common/protocol/worker_messages.h"
#include "worker/publish/table.h"

// What a load learns of its table before it stages anything.
namespace waybill {

// The task Probe. `check_access` refuses a login or a table that the engine cannot serve.
Probed probe_table(Table& table, const Assignment& assignment,
                   const std::function<void()>& check_access);

// The table's columns with their origins, for `plan_columns`. Nothing if the load is to make it.
std::optional<std::vector<TableColumn>> columns_to_plan(Table& table, const Assignment& assignment);

}  // namespace waybill
