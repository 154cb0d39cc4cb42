#pragma once

#include <string_view>

namespace waybill {

// A NULL among the values of a SampleRow. No printable text has this character.
inline constexpr std::string_view kNullSample = "\x1f";

}  // namespace waybill
