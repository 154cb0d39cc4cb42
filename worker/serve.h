#pragma once

#include <functional>

#include "common/protocol/channel.h"
#include "common/protocol/worker_messages.h"

namespace waybill {

// Answers each task from the daemon with what `run` returns or throws, and sends beats meanwhile,
// until the daemon closes the socket.
void serve(Channel& daemon, const std::function<WorkerReply(const Parcel&)>& run);

}  // namespace waybill
