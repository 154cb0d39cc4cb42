#include "common/fault/fault.h"

namespace waybill::fault {

bool point(std::string_view /*name*/) { return false; }

}  // namespace waybill::fault
