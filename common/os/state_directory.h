#pragma once

#include <sys/un.h>

#include <filesystem>

#include "common/os/descriptor.h"

namespace waybill {

inline constexpr const char* kSocketName = "waybill.sock";
inline constexpr const char* kPidName = "waybilld.pid";
inline constexpr const char* kLogName = "waybilld.log";

// Absolute: WAYBILL_STATE_DIR, or `waybill` under XDG_STATE_HOME or ~/.local/state.
std::filesystem::path state_directory();

struct ConfigFile {
  std::filesystem::path path;  // Absolute, or empty for none.
  bool named = false;
};

// WAYBILL_CONFIG, or else the user's own file if there is one.
ConfigFile config_file();

// Makes the state directory, for its owner alone, if it is missing.
void make_state_directory(const std::filesystem::path& directory);

// Another of Waybill's programs, which stand in one folder.
std::filesystem::path sibling_program(const char* name);

// The address of a socket file. A path too long for one is reached through its open folder, so the
// address holds only while this lives.
struct SocketAddress {
  explicit SocketAddress(const std::filesystem::path& path);

  Descriptor folder;
  sockaddr_un address{};
};

}  // namespace waybill
