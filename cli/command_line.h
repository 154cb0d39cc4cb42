#pragma once

#include <string>
#include <vector>

namespace waybill {

// Runs the command that the arguments name, prints its result or its failure, and returns the exit
// status.
int run_command_line(std::vector<std::string> arguments);

}  // namespace waybill
