#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/worker_messages.h"

// The SQL that moves a plan's rows: what a load runs and `waybill plan` shows. `stage` is quoted.
namespace waybill::postgres {

std::string table_of(const Plan& plan);

std::string create_stage(const Plan& plan, std::string_view stage);
std::string copy_to_stage(const Plan& plan, std::string_view stage);

// Whether the stage has a new table's very types, and so can become it.
bool stage_can_become_table(const Plan& plan);
std::string rename_stage(const Plan& plan, std::string_view stage);

std::string create_table(const Plan& plan);
// `always_identity` names the table's columns that are GENERATED ALWAYS AS IDENTITY.
std::string insert_from_stage(const Plan& plan, std::string_view stage,
                              const std::vector<std::string>& always_identity);

}  // namespace waybill::postgres
