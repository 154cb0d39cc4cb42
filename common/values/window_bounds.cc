#include "common/values/window_bounds.h"

#include <fmt/core.h>

#include <array>

#include "common/error/error.h"
#include "common/text/ascii.h"
#include "common/text/printable.h"

namespace waybill {

WindowBound read_bound(std::string_view text, std::string_view flag, const InputOptions& input,
                       const std::string& target_zone) {
  text = trim_blanks(text);
  // Six digits of a second are what every target compares exactly.
  ValueRule rule{{Kind::timestamp_tz},
                 {.date_order = input.date_order,
                  .timezone = input.timezone,
                  .dst = input.dst,
                  .target_zone = target_zone}};
  WindowBound bound;
  const Misfit misfit = read_timestamp(text, rule, bound.instant);
  if (misfit == Misfit::no_zone) {
    throw Error(codes::bad_usage,
                fmt::format("{} {} {}.", flag, quote(text), explain(misfit, rule)));
  }
  if (misfit != Misfit::none) {
    throw Error(codes::bad_usage,
                fmt::format("{} {} {}. Give a date such as 2026-12-25, or a timestamp such as "
                            "2026-12-25T09:30:00Z.",
                            flag, quote(text), explain(misfit, rule)));
  }
  // What was written is the longest start that has no zone.
  rule = {{Kind::timestamp}, {.date_order = input.date_order}};
  while (!text.empty() && read_timestamp(text, rule, bound.written) != Misfit::none) {
    text.remove_suffix(1);
  }
  bound.instant.zoned = true;
  return bound;
}

std::string spell_bound(Timestamp bound) {
  bound.zoned = false;
  std::array<char, kMaxTimestampBytes> text{};
  return {text.data(), write_timestamp(bound, text.data())};
}

}  // namespace waybill
