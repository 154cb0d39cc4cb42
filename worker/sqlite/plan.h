#pragma once

#include <string>

#include "common/protocol/worker_messages.h"

namespace waybill::sqlite {

void probe_target(const Assignment& assignment);
Plan make_plan(const Assignment& assignment, const MakePlan& task);

// The plan of a job that has got as far as its stage.
const Plan& plan_of(const Assignment& assignment);

// There was no database when the plan was made, so the stage is meant to become it.
bool builds_database(const Plan& plan);

// The pragmas that a stage needs before its first table.
std::string stage_layout(const Plan& plan);

// Makes the table that holds the rows: in a stage, and in a target that lacks it.
std::string create_table(const Plan& plan);

// Copies the rows from the database attached as `stage`. `every_column` says that they are all of
// the table's, in its order, which lets SQLite move whole records.
std::string copy_rows(const Plan& plan, bool every_column);

}  // namespace waybill::sqlite
