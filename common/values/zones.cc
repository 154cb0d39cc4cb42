#include "common/values/zones.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string_view>

#include "common/error/error.h"
#include "common/text/ascii.h"
#include "common/text/printable.h"
#include "common/values/time_spellings.h"

namespace waybill {
namespace {

// The library would also take a path, or a word for this machine's own zone.
bool is_zone_name(std::string_view name) {
  const auto allowed = [](char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || is_digit(c) ||
           std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  return !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && std::ranges::all_of(name, allowed);
}

cctz::time_zone load_zone(const std::string& name) {
  TextCursor cursor(name);
  if (const std::optional<int32_t> east = take_zone(cursor); east && cursor.done()) {
    return cctz::fixed_time_zone(cctz::seconds(*east));
  }
  cctz::time_zone zone;
  if (is_zone_name(name) && cctz::load_time_zone(name, &zone)) return zone;
  throw Error(codes::bad_usage,
              fmt::format("--timezone {} is not a known zone. Give a name such as Europe/Berlin or "
                          "America/New_York, UTC, or an offset such as +05:30.",
                          quote(name)));
}

}  // namespace

void check_zone(const std::string& name) { load_zone(name); }

Misfit local_to_utc(const Spelling& spelling, Timestamp& value) {
  thread_local std::string name;
  thread_local cctz::time_zone zone;
  if (name != spelling.timezone) {
    zone = load_zone(spelling.timezone);
    name = spelling.timezone;
  }
  using Lookup = cctz::time_zone::civil_lookup;
  const Lookup found = zone.lookup(cctz::civil_second() + value.seconds);
  if (found.kind != Lookup::UNIQUE && spelling.dst == Dst::refuse) {
    return found.kind == Lookup::SKIPPED ? Misfit::skipped_time : Misfit::repeated_time;
  }
  const auto instant = spelling.dst == Dst::later ? std::max(found.pre, found.post)
                                                  : std::min(found.pre, found.post);
  const int64_t utc = instant.time_since_epoch().count();
  value.east = found.kind == Lookup::SKIPPED ? zone.lookup(instant).offset
                                             : static_cast<int32_t>(value.seconds - utc);
  value.seconds = utc;
  value.zoned = true;
  return Misfit::none;
}

}  // namespace waybill
