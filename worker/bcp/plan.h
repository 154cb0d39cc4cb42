#pragma once

#include "common/protocol/worker_messages.h"
#include "worker/bcp/directory.h"

namespace waybill::bcp {

// Refuses flags that mean nothing for files, and a directory that cannot be written or made.
void check_request(const LoadRequest& request);

// Whether the table exists. Refuses files of its name that a load would overwrite and that are not
// Waybill's.
bool find_table(const TableFiles& files, Directory& directory);

// Throws `unsuitable_table` unless the definition is one that Waybill wrote.
std::vector<FileField> existing_columns(const LoadRequest& request, const TableFiles& files,
                                        const Definition& definition);

Plan make_plan(const Assignment& assignment, const MakePlan& task, Directory& directory);

}  // namespace waybill::bcp
