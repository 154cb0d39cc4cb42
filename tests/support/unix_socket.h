#pragma once

#include <filesystem>

#include "common/os/descriptor.h"
#include "tests/support/process.h"

namespace waybill::test {

// `type` is SOCK_STREAM, which also listens, or SOCK_DGRAM. Any user may reach it.
Descriptor bind_socket(const std::filesystem::path& path, int type);

// Not open if nothing listens there.
Descriptor connect_socket(const std::filesystem::path& path);

// Wraps a command so that it is given descriptor 3 the way that systemd passes a socket.
Arguments socket_activated(Arguments command);

}  // namespace waybill::test
