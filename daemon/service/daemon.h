#pragma once

#include <filesystem>
#include <functional>

namespace waybill {

struct DaemonOptions {
  std::filesystem::path state_directory;
  std::filesystem::path config;  // As named on the command line.
  // A command started it: it resumes a job only when asked to, and exits when it has been idle.
  bool on_demand = false;
};

// Serves until it is told to stop. `ready` is called once clients can connect.
void run_daemon(const DaemonOptions& options, const std::function<void()>& ready);

}  // namespace waybill
