#pragma once

#include <string>
#include <string_view>

namespace waybill::bcp {

// Pairs of hexadecimal digits, with spaces anywhere between them.
inline std::string unhex(std::string_view digits) {
  std::string bytes;
  for (size_t at = 0; at < digits.size(); ++at) {
    if (digits[at] == ' ') continue;
    bytes += static_cast<char>(std::stoi(std::string(digits.substr(at++, 2)), nullptr, 16));
  }
  return bytes;
}

}  // namespace waybill::bcp
