// A Decimal as text and as a double.
#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/values/decimal_digits.h"
#include "common/values/numbers.h"

namespace waybill {
namespace {

constexpr int64_t kMaxPaddingBytes = 40;

[[gnu::noinline]] bool prints_back(const Decimal& value, double& nearest) {
  thread_local std::string text;
  text.clear();
  append_decimal(value, text);
  fast_float::from_chars(text.data(), text.data() + text.size(), nearest);
  const DecimalDigits digits(value);
  if (nearest == 0 || std::isinf(nearest)) return digits.significant().empty();

  // Two numbers that round to one double and have the same digits have the same exponent too.
  const std::string_view written = digits.significant();
  const auto prints = [&](auto... precision) {
    text.resize(written.size() + 32);
    char* end = std::to_chars(text.data(), text.data() + text.size(), std::abs(nearest),
                              std::chars_format::scientific, precision...)
                    .ptr;
    end = std::remove(text.data(), std::find(text.data(), end, 'e'), '.');
    return std::string_view(text.data(), end) == written;
  };
  // A long whole number that a double happens to equal is more likely a key than a measure.
  return prints() || (value.scale != 0 && prints(static_cast<int>(written.size()) - 1));
}

}  // namespace

bool fits_double(const Decimal& value, double& nearest) {
  if (!value.small || value.coefficient >= kAlwaysFitsDouble || value.scale < 0 ||
      value.scale > int32_t{Decimal::kMaxSmallDigits}) {
    return prints_back(value, nearest);
  }
  // Both operands are exact, so the quotient is rounded once.
  const double magnitude =
      static_cast<double>(static_cast<int64_t>(value.coefficient)) /
      static_cast<double>(static_cast<int64_t>(kPowersOfTen[static_cast<size_t>(value.scale)]));
  nearest = value.negative ? -magnitude : magnitude;
  return true;
}

void append_decimal(const Decimal& value, std::string& out) {
  const DecimalDigits coefficient(value);
  const std::string_view digits = coefficient.view();
  const int64_t scale = digits == "0" ? std::max(value.scale, 0) : value.scale;
  const int64_t whole = std::ssize(digits) - scale;
  if (value.negative) out += '-';
  if (-scale > kMaxPaddingBytes || 2 - whole > kMaxPaddingBytes) {
    out.append(digits).append("e").append(std::to_string(-scale));
  } else if (scale <= 0) {
    out.append(digits).append(static_cast<size_t>(-scale), '0');
  } else if (whole <= 0) {
    out.append("0.").append(static_cast<size_t>(-whole), '0').append(digits);
  } else {
    const auto mark = static_cast<size_t>(whole);
    out.append(digits.substr(0, mark)).append(".").append(digits.substr(mark));
  }
}

}  // namespace waybill
