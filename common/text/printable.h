#pragma once

#include <string>
#include <string_view>

namespace waybill {

// Valid UTF-8 that cannot steer a terminal or break a log line: control characters, direction
// overrides and invalid bytes become escapes such as \n and \x1b.
std::string printable(std::string_view text);

// A user's value or name for a message: printable, in double quotes, and shortened if it is long.
std::string quote(std::string_view text);

}  // namespace waybill
