#pragma once

#include "common/protocol/worker_messages.h"

namespace waybill::sqlite {

// Looks at the stages beside the target. One is live while an importer has it open, and has been
// silent since it was last written.
Swept sweep_stages(const Assignment& assignment, const Sweep& task);

}  // namespace waybill::sqlite
