#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/value_rule.h"

namespace waybill::postgres {

// A date or timestamp outside the years 0001 to 9999, moved into them by whole cycles of the
// calendar, so that the ordinary readers can check the rest of it.
struct FarDate {
  std::string near;
  int64_t days = 0;  // To add to what `near` reads as.
};

inline constexpr int64_t kLastDateYear = 5'874'897;
inline constexpr int64_t kLastTimestampYear = 294'276;

// Takes what PostgreSQL prints: a year of five digits or more, or ` BC` at the end. Also
// the years 0001 and 9999, which an offset may lead out of.
std::optional<FarDate> read_far_date(std::string_view text, int64_t last_year);

// Whether `text` is one of the words that PostgreSQL has for values beyond the ordinary ones.
// Inference knows none of them.
bool spells(std::string_view text, const ValueRule& rule, std::string_view word);
bool is_infinity(std::string_view text, const ValueRule& rule);

}  // namespace waybill::postgres
