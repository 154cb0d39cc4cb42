#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace waybill::postgres {

// A date or timestamp outside the years 0001 to 9999, moved into them by whole cycles of the
// calendar, so that the ordinary readers can check the rest of it.
struct FarDate {
  std::string near;
  int64_t days = 0;  // To add to what `near` reads as.
};

inline constexpr int64_t kLastDateYear = 5'874'897;
inline constexpr int64_t kLastTimestampYear = 294'276;

// Takes what PostgreSQL prints: a year of five digits or more, or ` BC` at the end.
std::optional<FarDate> read_far_date(std::string_view text, int64_t last_year);

}  // namespace waybill::postgres
