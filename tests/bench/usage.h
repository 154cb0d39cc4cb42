#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

// What processes use, as /proc tells it. One that has gone uses nothing.
namespace waybill::bench {

std::vector<pid_t> children(pid_t parent);

// Its arguments, each followed by a space.
std::string command_line(pid_t pid);

// User and system time, in seconds.
struct CpuTime {
  double own = 0;
  double reaped = 0;  // Of the children that it has waited for.
};

CpuTime cpu_time(pid_t pid);

// Of a process and all of its children, living or not.
double family_cpu_seconds(pid_t pid);

// Of the children that this process has waited for, to the microsecond.
double reaped_cpu_seconds();

// The proportional set size, which counts a shared page once across those who share it.
double pss_mib(pid_t pid);

}  // namespace waybill::bench
