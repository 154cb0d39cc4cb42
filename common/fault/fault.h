#pragma once

#include <string_view>

namespace waybill::fault {

// Names an instant at which a test may kill or stall this process. Returns true if the test asks
// the caller to misbehave there. The programs that ship link inert.cc, where it does nothing.
bool point(std::string_view name);

}  // namespace waybill::fault
