#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace waybill::fault {

// Whether a process is there and has not ended. One that only waits to be reaped has ended.
bool alive(pid_t pid);

// The folder (WAYBILL_FAULT_DIR) through which a test and the programs under it share their state:
//
//   rules        replaces WAYBILL_FAULTS, so that a test can change the faults of a running daemon
//   processes    a line "PID START_TIME ROLE" from each program; the time tells a reused pid apart
//   hits.POINT   one byte for each hit
//   held.POINT   the pid of the process that waits there until this file is gone
//
// Once the folder is gone, nothing is counted and nothing is held.
class Board {
 public:
  explicit Board(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::optional<std::string> rules() const;
  // Also starts every count afresh.
  void set_rules(std::string_view rules) const;

  // Returns the number of this hit, from 1.
  uint64_t hit(std::string_view point) const;
  uint64_t hits(std::string_view point) const;

  void hold(std::string_view point) const;
  // The process that is held there, or 0.
  pid_t holder(std::string_view point) const;
  void release(std::string_view point) const;

  // The roles are waybill, waybilld, encoder and importer.
  void enrol(std::string_view role) const;
  // The living processes of a role, or of all roles, oldest first.
  std::vector<pid_t> processes(std::string_view role = "") const;
  // Sends SIGKILL to each of those but the caller, and waits until they have ended.
  void kill(std::string_view role) const;
  // Commands go first and workers last, so that nothing is started in the place of what died.
  void kill_all() const;

 private:
  std::filesystem::path file(std::string_view kind, std::string_view point) const;

  std::filesystem::path folder_;
};

}  // namespace waybill::fault
