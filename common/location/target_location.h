#pragma once

#include <string>

#include "common/model/request.h"

namespace waybill {

struct TargetLocation {
  TargetSpec spec;
  Secrets secrets;
};

// Resolves TARGET, as users write it, with this process's folder, environment and umask. Throws
// `bad_target`, whose message never holds a password.
TargetLocation locate_target(const std::string& text);

}  // namespace waybill
