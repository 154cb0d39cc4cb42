#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"

namespace waybill {

struct Timestamp {
  int64_t seconds = 0;  // From 1970-01-01 00:00:00; in UTC if zoned.
  uint32_t nanos = 0;
  bool zoned = false;  // The text had a zone, or the spelling gave it one.
  int32_t east = 0;    // That zone's offset from UTC at that instant, in seconds.
};

// Each reader goes by the spelling's pattern alone, if there is one.

// Days from 1970-01-01, for the years 0001 to 9999.
Misfit read_date(std::string_view text, const ValueRule& rule, int32_t& days);

// Nanoseconds from midnight.
Misfit read_time(std::string_view text, const ValueRule& rule, int64_t& nanos);

// A date alone is its midnight. Kind::timestamp refuses a zone. Kind::timestamp_tz takes a text
// without one as UTC or in the spelling's zone, unless the rule is inferred or the target has a
// zone of its own.
Misfit read_timestamp(std::string_view text, const ValueRule& rule, Timestamp& value);

// ISO 8601, which reads back as the same value. Each returns the end of what it wrote. A fraction
// has 3, 6 or 9 digits, the fewest that hold it, and none if it is zero.
inline constexpr size_t kDateBytes = 10;          // 2026-12-25
inline constexpr size_t kMaxTimeBytes = 18;       // 09:30:00.123456789
inline constexpr size_t kMaxTimestampBytes = 30;  // 2026-12-25 09:30:00, 2026-12-25T09:30:00.250Z
char* write_date(int32_t days, char* out);
char* write_time(int64_t nanos, char* out);
char* write_timestamp(const Timestamp& value, char* out);

}  // namespace waybill
