#pragma once

#include <memory>

#include "worker/target/target.h"

namespace waybill::bcp {

// The target bcp:DIRECTORY.
std::unique_ptr<Target> make_target(const Assignment& assignment);

}  // namespace waybill::bcp
