#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"
#include "common/values/text_cursor.h"

// Every spelling of a date, a time of day and a zone. Each function takes its part from the cursor
// and leaves the rest.
namespace waybill {

inline constexpr size_t kNanoDigits = 9;

struct TimeOfDay {
  int32_t seconds = 0;
  uint32_t nanos = 0;  // A whole second, if the fraction was rounded up to that.
};

// Which of the names, counting from 1, stands there in full or as its first three letters.
std::optional<int> take_name(TextCursor& cursor, std::span<const std::string_view> names);
bool take_month_name(TextCursor& cursor, int& month);

// The digits after a second's point.
Misfit take_fraction(TextCursor& cursor, const ValueRule& rule, uint32_t& nanos);

Misfit take_date(TextCursor& cursor, const ValueRule& rule, int32_t& days);

Misfit take_time(TextCursor& cursor, const ValueRule& rule, TimeOfDay& time);

// Seconds east of UTC, or nothing if the cursor is not at a zone.
std::optional<int32_t> take_zone(TextCursor& cursor);

}  // namespace waybill
