#include "tests/bench/usage.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <sstream>

#include "tests/support/scratch.h"

namespace waybill::bench {
namespace {

std::string proc_file(pid_t pid, const char* name) {
  return test::read_file(fmt::format("/proc/{}/{}", pid, name));
}

// Numbered as in proc(5).
double stat_field(const std::string& stat, int number) {
  std::istringstream words(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 3; field < number; ++field) words >> skipped;
  double value = 0;
  words >> value;
  return value;
}

}  // namespace

std::vector<pid_t> children(pid_t parent) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (std::isdigit(name.front()) == 0) continue;
    const pid_t pid = std::stoi(name);
    if (stat_field(proc_file(pid, "stat"), 4) == parent) found.push_back(pid);
  }
  return found;
}

std::string command_line(pid_t pid) {
  std::string line = proc_file(pid, "cmdline");
  std::replace(line.begin(), line.end(), '\0', ' ');
  return line;
}

CpuTime cpu_time(pid_t pid) {
  const std::string stat = proc_file(pid, "stat");
  const auto ticks = static_cast<double>(sysconf(_SC_CLK_TCK));
  return {(stat_field(stat, 14) + stat_field(stat, 15)) / ticks,
          (stat_field(stat, 16) + stat_field(stat, 17)) / ticks};
}

double family_cpu_seconds(pid_t pid) {
  // A child that is reaped between the readings would be counted twice, or not at all.
  for (;;) {
    const CpuTime parent = cpu_time(pid);
    double seconds = parent.own + parent.reaped;
    for (const pid_t child : children(pid)) seconds += cpu_time(child).own;
    if (cpu_time(pid).reaped == parent.reaped) return seconds;
  }
}

double reaped_cpu_seconds() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

double pss_mib(pid_t pid) {
  const std::string rollup = proc_file(pid, "smaps_rollup");
  const std::string_view label = "\nPss:";
  const size_t at = rollup.find(label);
  return at == std::string::npos ? 0 : std::stod(rollup.substr(at + label.size())) / 1024;
}

}  // namespace waybill::bench
