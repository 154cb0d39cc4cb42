#pragma once

#include <array>
#include <cstddef>
#include <string_view>

// Folding drops the signs by which `Cost $` and `Cost %` mean different things.
namespace waybill {

// A digit for the header's sign, or '0' for none. Tables remember it, so add signs at the end.
inline char unit_sign(std::string_view header) {
  constexpr std::array<std::string_view, 6> kSigns{"%", "#", "$", "€", "£", "¥"};
  for (size_t i = 0; i < kSigns.size(); ++i) {
    if (header.find(kSigns[i]) != std::string_view::npos) return static_cast<char>('1' + i);
  }
  return '0';
}

inline bool units_differ(char one, char other) {
  return one != '0' && other != '0' && one != other;
}

}  // namespace waybill
