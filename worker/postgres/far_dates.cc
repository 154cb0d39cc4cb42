#include "worker/postgres/far_dates.h"

#include <charconv>

#include "common/text/ascii.h"

namespace waybill::postgres {

std::optional<FarDate> read_far_date(std::string_view text, int64_t last_year) {
  constexpr std::string_view kEra = " BC";
  constexpr int64_t kFirstYear = -4713;  // 4714 BC.
  constexpr int64_t kCycleYears = 400;
  constexpr int64_t kCycleDays = 146'097;

  const bool before_christ = text.ends_with(kEra);
  if (before_christ) text.remove_suffix(kEra.size());
  uint32_t written = 0;
  const char* rest = std::from_chars(text.begin(), text.end(), written).ptr;
  if (written == 0 || rest - text.begin() < 4 || rest == text.end() || *rest != '-') {
    return std::nullopt;
  }
  const int64_t year = before_christ ? 1 - int64_t{written} : written;
  if (year < kFirstYear || year > last_year || (year > 1 && year < 9999)) return std::nullopt;
  // To years in which a zone has its earliest offset, or its latest rules.
  const int64_t near = (year > 1 ? 2400 : 1600) + (year % kCycleYears);
  return FarDate{std::to_string(near).append(rest, text.end()),
                 (year - near) / kCycleYears * kCycleDays};
}

bool spells(std::string_view text, const ValueRule& rule, std::string_view word) {
  return !rule.inferred && equal_ignoring_case(trim_blanks(text), word);
}

bool is_infinity(std::string_view text, const ValueRule& rule) {
  return spells(text, rule, "infinity") || spells(text, rule, "+infinity");
}

}  // namespace waybill::postgres
