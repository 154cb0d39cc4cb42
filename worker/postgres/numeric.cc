#include "worker/postgres/numeric.h"

#include <charconv>
#include <string_view>

namespace waybill::postgres {
namespace {

constexpr int32_t kMaxScale = 0x3FFF;

// Which digit of base 10,000 holds the decimal digit that counts 10^power.
int64_t weight_of(int64_t power) { return power >> 2; }

}  // namespace

char* write_any_numeric(const Decimal& value, int32_t shown_scale, char* out) {
  if (shown_scale > kMaxScale) return nullptr;
  std::array<char, 20> buffer{};
  std::string_view digits = value.digits;
  if (value.small) {
    digits = {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value.coefficient).ptr};
  }
  const int64_t first_power = std::ssize(digits) - 1 - value.scale;
  digits = digits.substr(0, digits.find_last_not_of('0') + 1);
  if (digits.empty()) return write_numeric_head(0, 0, NumericSign::positive, shown_scale, out);

  const int64_t highest = weight_of(first_power);
  const int64_t lowest = weight_of(first_power - std::ssize(digits) + 1);
  if (highest > INT16_MAX) return nullptr;
  const NumericSign sign = value.negative ? NumericSign::negative : NumericSign::positive;
  out = write_numeric_head(highest - lowest + 1, highest, sign, shown_scale, out);
  for (int64_t weight = highest; weight >= lowest; --weight) {
    int digit = 0;
    for (int64_t power = (4 * weight) + 3; power >= 4 * weight; --power) {
      const int64_t at = first_power - power;
      digit = (10 * digit) + (at >= 0 && at < std::ssize(digits) ? digits[at] - '0' : 0);
    }
    out = put<uint16_t>(out, digit);
  }
  return out;
}

char* write_special_numeric(NumericSign sign, char* out) {
  // The server reads an infinity's scale from bits that belong to its sign, and sends that.
  constexpr int32_t kInfiniteScale = 32;
  return write_numeric_head(0, 0, sign, sign == NumericSign::not_a_number ? 0 : kInfiniteScale,
                            out);
}

}  // namespace waybill::postgres
