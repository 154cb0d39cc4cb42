#pragma once

#include "common/protocol/worker_messages.h"
#include "worker/sqlite/catalog.h"

namespace waybill::sqlite {

// Does to the table what the load's mode says, or makes it, from the attached stage. It needs a
// transaction that has changed nothing yet, and that is fit only to be rolled back if this throws.
Publication change_table(TargetDatabase& target, const Assignment& assignment, const Publish& task);

// The same for a stage that is to become the database, and so has the table already.
Publication adopt_table(Database& stage, const Assignment& assignment, const Publish& task);

}  // namespace waybill::sqlite
