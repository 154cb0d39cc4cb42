#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "common/values/numbers.h"

namespace waybill {

// All that fit 64 bits.
inline constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, std::numeric_limits<uint64_t>::digits10 + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

// The digits of a coefficient below this survive a trip through a double.
inline constexpr uint64_t kAlwaysFitsDouble = kPowersOfTen[std::numeric_limits<double>::digits10];

// A coefficient as text, whichever way its Decimal holds it. The Decimal must outlive this.
class DecimalDigits {
 public:
  explicit DecimalDigits(uint64_t coefficient)
      : view_(buffer_.data(), std::to_chars(buffer_.begin(), buffer_.end(), coefficient).ptr) {}
  explicit DecimalDigits(const Decimal& value) : DecimalDigits(value.coefficient) {
    if (!value.small) view_ = value.digits;
  }
  DecimalDigits(const DecimalDigits&) = delete;
  DecimalDigits& operator=(const DecimalDigits&) = delete;

  std::string_view view() const { return view_; }

  // Without the zeros at the end, and so empty for zero.
  std::string_view significant() const { return view_.substr(0, view_.find_last_not_of('0') + 1); }

 private:
  std::array<char, kPowersOfTen.size()> buffer_{};
  std::string_view view_;
};

}  // namespace waybill
