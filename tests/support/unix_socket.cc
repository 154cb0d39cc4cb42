#include "tests/support/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace waybill::test {
namespace {

namespace fs = std::filesystem;

template <class Call>
Descriptor attach(Call call, const fs::path& path, int type) {
  Descriptor made(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  if (call(made.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return {};
  return made;
}

}  // namespace

Descriptor bind_socket(const fs::path& path, int type) {
  Descriptor bound = attach(bind, path, type);
  if (!bound || (type == SOCK_STREAM && listen(bound.get(), SOMAXCONN) != 0)) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  fs::permissions(path, fs::perms::all);
  return bound;
}

Descriptor connect_socket(const fs::path& path) { return attach(connect, path, SOCK_STREAM); }

Arguments socket_activated(Arguments command) {
  command.insert(command.begin(), {"sh", "-c", R"(LISTEN_FDS=1 LISTEN_PID=$$ exec "$@")", "sh"});
  return command;
}

}  // namespace waybill::test
