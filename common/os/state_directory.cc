#include "common/os/state_directory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/error/error.h"
#include "common/os/environment.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

namespace fs = std::filesystem;

}  // namespace

fs::path state_directory() {
  if (const fs::path own = environment_variable("WAYBILL_STATE_DIR"); !own.empty())
    return fs::absolute(own);
  if (const fs::path xdg = environment_variable("XDG_STATE_HOME"); xdg.is_absolute())
    return xdg / "waybill";
  if (const fs::path home = environment_variable("HOME"); !home.empty()) {
    return fs::absolute(home) / ".local/state/waybill";
  }
  throw Error(codes::bad_usage,
              "HOME is not set. Set WAYBILL_STATE_DIR to a folder for Waybill's journal.");
}

ConfigFile config_file() {
  if (const fs::path set = environment_variable("WAYBILL_CONFIG"); !set.empty()) {
    return {.path = fs::absolute(set), .named = true};
  }
  fs::path home = environment_variable("XDG_CONFIG_HOME");
  if (!home.is_absolute()) home = fs::path(environment_variable("HOME")) / ".config";
  const fs::path own = home / "waybill/waybill.toml";
  std::error_code unreadable;
  return {.path = own.is_absolute() && fs::exists(own, unreadable) ? own : ""};
}

void make_state_directory(const fs::path& directory) {
  const fs::path folder = directory.has_filename() ? directory : directory.parent_path();
  std::error_code shown_by_mkdir;
  fs::create_directories(folder.parent_path(), shown_by_mkdir);
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_errno(fmt::format("make the state directory {} (WAYBILL_STATE_DIR names another)",
                            printable(folder.native())));
  }
}

fs::path sibling_program(const char* name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

SocketAddress::SocketAddress(const fs::path& path) {
  std::string text = path;
  if (text.size() >= sizeof address.sun_path) {
    // If the folder cannot be opened, the address leads nowhere, as the path would.
    folder = Descriptor(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    text = fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().native());
  }
  if (text.size() >= sizeof address.sun_path) {
    throw Error(codes::bad_usage,
                fmt::format("the name of the socket {} is too long.", printable(path.native())));
  }
  address.sun_family = AF_UNIX;
  text.copy(address.sun_path, text.size());
}

}  // namespace waybill
