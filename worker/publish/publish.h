#pragma once

#include <optional>

#include "common/protocol/worker_messages.h"
#include "worker/publish/table.h"

namespace waybill {

// All that a publishing transaction does between checking the stage and writing its receipt, in
// the one order that every engine keeps. If it throws, the transaction must be rolled back.
Publication publish_rows(TableWriter& writer, const Assignment& assignment, const Publish& task);

}  // namespace waybill
