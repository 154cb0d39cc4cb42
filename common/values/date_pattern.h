#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"
#include "common/values/time_spellings.h"

// The PATTERN of --date-format, in the notation of strftime. The C library's strptime would depend
// on the locale, and takes the 31st of February.
namespace waybill {

// The narrowest kind for what the pattern spells. Throws `bad_usage` for a pattern that is
// malformed, or that would lose or invent a part of a value.
Kind pattern_kind(std::string_view pattern);

// A date and time as it is written.
struct WallTime {
  int32_t days = 0;
  TimeOfDay time;
  std::optional<int32_t> east;  // Of UTC, in seconds.
};

// Reads `text` by the pattern of the rule's spelling. What the pattern lacks is the first month,
// the first day or midnight.
Misfit read_by_pattern(std::string_view text, const ValueRule& rule, WallTime& value);

}  // namespace waybill
