#pragma once

#include "common/protocol/worker_messages.h"

namespace waybill::bcp {

Swept sweep_stages(const Assignment& assignment, const Sweep& task);

}  // namespace waybill::bcp
