#include "daemon/inference/extent_gauge.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/values/strings.h"

namespace waybill {
namespace {

void at_least(uint32_t& most, int64_t value) {
  most = static_cast<uint32_t>(std::clamp<int64_t>(value, most, UINT32_MAX));
}

uint32_t bits_for(std::string_view text, ValueRule rule) {
  rule.type.kind = Kind::integer;
  int64_t value = 0;
  if (read_integer(text, rule, value) != Misfit::none) return 128;
  if (std::in_range<int16_t>(value)) return 16;
  return std::in_range<int32_t>(value) ? 32 : 64;
}

// Those after the last colon and its seconds, without trailing zeros.
size_t fraction_digits(std::string_view text) {
  const size_t mark = text.find_first_of(".,", text.find(':'));
  if (mark == std::string_view::npos) return 0;
  text.remove_prefix(mark + 1);
  return text.substr(0, text.find_first_not_of("0123456789")).find_last_not_of('0') + 1;
}

}  // namespace

void ExtentGauge::observe_length(std::string_view text) {
  if (text.size() <= lengths_.characters) return;
  at_least(lengths_.bytes, static_cast<int64_t>(text.size()));
  at_least(lengths_.characters, static_cast<int64_t>(count_characters(text)));
  at_least(lengths_.utf16_units, static_cast<int64_t>(count_utf16_units(text)));
}

void ExtentGauge::observe_digits(std::string_view text) {
  at_least(lengths_.fraction_digits, static_cast<int64_t>(fraction_digits(text)));
  for (const DecimalMark mark : {DecimalMark::point, DecimalMark::comma}) {
    ValueRule rule{{Kind::decimal},
                   {.decimal_mark = mark, .grouped_digits = true, .amount = amounts_}};
    if (read_decimal(text, rule, decimal_) != Misfit::none) continue;
    Extent& extent = numbers_.at(mark == DecimalMark::comma ? 1 : 0);
    at_least(extent.integer_bits, bits_for(text, rule));
    rule.guarded = true;
    extent.has_code = extent.has_code || read_decimal(text, rule, decimal_) == Misfit::code;
    const std::string digits =
        decimal_.small ? fmt::to_string(decimal_.coefficient) : decimal_.digits;
    if (digits == "0") continue;
    const auto zeros = static_cast<int64_t>(digits.size() - digits.find_last_not_of('0') - 1);
    at_least(extent.whole_digits, static_cast<int64_t>(digits.size()) - decimal_.scale);
    at_least(extent.scale, decimal_.scale - zeros);
  }
}

Extent ExtentGauge::extent(DecimalMark mark) const {
  Extent extent = numbers_.at(mark == DecimalMark::comma ? 1 : 0);
  extent.characters = lengths_.characters;
  extent.bytes = lengths_.bytes;
  extent.utf16_units = lengths_.utf16_units;
  extent.fraction_digits = lengths_.fraction_digits;
  return extent;
}

}  // namespace waybill
