#pragma once

#include <functional>

#include "common/protocol/channel.h"
#include "common/protocol/worker_messages.h"

namespace waybill {

// Answers each task from the daemon with what `run` returns or throws, and sends beats meanwhile,
// until the daemon closes the socket. `between` runs before each wait for a task, and returns how
// many milliseconds may pass before it runs again, or -1.
void serve(
    Channel& daemon, const std::function<WorkerReply(const Parcel&)>& run,
    const std::function<int()>& between = [] { return -1; });

}  // namespace waybill
