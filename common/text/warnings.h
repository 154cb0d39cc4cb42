#pragma once

#include <string>
#include <vector>

namespace waybill {

// Few enough warnings to read. Of many that differ only in their numbers and in what they quote,
// the first three stand for the rest; and a list that is still long is cut short. Both are counted.
std::vector<std::string> condense_warnings(const std::vector<std::string>& warnings);

}  // namespace waybill
