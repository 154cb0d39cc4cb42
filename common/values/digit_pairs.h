#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace waybill {

inline constexpr auto kDigitPairs = [] {
  std::array<char, 200> digits{};
  for (size_t i = 0; i < 100; ++i) {
    digits[2 * i] = static_cast<char>('0' + (i / 10));
    digits[(2 * i) + 1] = static_cast<char>('0' + (i % 10));
  }
  return digits;
}();

// Writes the last kDigits digits of `value`, two at a time and with leading zeros. Returns their
// end.
template <size_t kDigits>
char* write_digits(uint32_t value, char* out) {
  if constexpr (kDigits == 1) {
    *out = static_cast<char>('0' + (value % 10));
  } else {
    if constexpr (kDigits > 2) write_digits<kDigits - 2>(value / 100, out);
    std::memcpy(out + kDigits - 2, &kDigitPairs[size_t{2} * (value % 100)], 2);
  }
  return out + kDigits;
}

}  // namespace waybill
