#include "common/values/misfit.h"

#include <fmt/core.h>

#include <string_view>

#include "common/text/printable.h"

namespace waybill {
namespace {

constexpr std::string_view kRoundAdvice =
    " (--round COLUMN rounds it, and --widen-columns may make room for it)";
constexpr std::string_view kDstAdvice = " (choose an instant with --dst earlier or --dst later)";

std::string unlike(std::string_view example) {
  return fmt::format(
      "is not {} (--date-format COLUMN=PATTERN reads other spellings, such as %s or %Q for seconds "
      "or milliseconds since 1970)",
      example);
}

std::string explain_spelling(const ValueRule& rule) {
  if (!rule.spelling.date_format.empty()) {
    return "does not match the --date-format " + quote(rule.spelling.date_format);
  }
  switch (rule.type.kind) {
    case Kind::boolean:
      return rule.inferred ? "is neither true nor false"
                           : "is not a boolean (true/false, t/f, yes/no, y/n or 1/0)";
    case Kind::integer:
      return rule.inferred ? "is not a plain whole number" : "is not a whole number";
    case Kind::decimal:
    case Kind::real: return rule.inferred ? "is not a plain number" : "is not a number";
    case Kind::date: return unlike("a date such as 2026-12-25");
    case Kind::time: return unlike("a time such as 09:30:00");
    case Kind::timestamp: return unlike("a timestamp such as 2026-12-25 09:30:00");
    case Kind::timestamp_tz: return unlike("a timestamp such as 2026-12-25T09:30:00Z");
    case Kind::uuid: return "is not a UUID";
    case Kind::bytes: return "is not bytes such as \\x00ff or 0x00ff";
    case Kind::json:
    case Kind::text: break;
  }
  return "is not text that the column can hold";
}

std::string explain_range(const ValueType& type) {
  switch (type.kind) {
    case Kind::integer: return fmt::format("is out of range for a {}-bit integer", type.bits);
    case Kind::real: return fmt::format("is out of range for a {}-bit float", type.bits);
    case Kind::decimal:
      if (type.precision == 0) return "has too many digits for a decimal";
      return fmt::format("is too large for a decimal({},{})", type.precision, type.scale);
    case Kind::time: return "is not a time of day";
    case Kind::date: return "is not a day of the years 0001 to 9999";
    default: return "is not a day and time of the years 0001 to 9999";
  }
}

std::string explain_precision(const ValueRule& rule) {
  const ValueType& type = rule.type;
  const std::string_view advice = rule.inferred ? "" : kRoundAdvice;
  switch (type.kind) {
    case Kind::integer: return fmt::format("is not a whole number{}", advice);
    case Kind::real: return "has more digits than a float keeps";
    case Kind::decimal:
      if (type.precision == 0) return "has more digits than the column keeps";
      return fmt::format("would have to be rounded to fit a decimal({},{}){}", type.precision,
                         type.scale, advice);
    case Kind::date: return "has a time of day, which a date would drop";
    default:
      return fmt::format("has more than the {} decimals of a second that the column keeps{}",
                         type.fraction_digits, advice);
  }
}

}  // namespace

std::string explain(Misfit misfit, const ValueRule& rule) {
  switch (misfit) {
    case Misfit::none: break;
    case Misfit::spelling: return explain_spelling(rule);
    case Misfit::range:
      return explain_range(rule.type) +
             (rule.spelling.date_format == "%s" ? " (the pattern %Q reads milliseconds)" : "");
    case Misfit::too_precise: return explain_precision(rule);
    case Misfit::too_long:
      return fmt::format("is longer than the column's {} {}", rule.type.length,
                         rule.type.kind == Kind::bytes ? "bytes" : "characters");
    case Misfit::code:
      return "would not stay as it is written in a column that an earlier load took for numbers "
             "(--widen-columns makes the column text, and --allow lost-digits stores the number)";
    case Misfit::amount: return "is written as an amount of money (--amount COLUMN reads it)";
    case Misfit::zone: return "has a time zone, which the column would drop";
    case Misfit::no_zone:
      return fmt::format(
          "has no offset, and the database's zone is {0} (say which is meant, with --timezone {0} "
          "or --timezone UTC)",
          printable(rule.spelling.target_zone));
    case Misfit::ambiguous_mark:
      return "leaves the decimal mark in doubt (settle it with --decimal point or --decimal comma)";
    case Misfit::ambiguous_date:
      return "leaves the order of day and month in doubt (settle it with --date-order dmy or "
             "--date-order mdy)";
    case Misfit::skipped_time:
      return fmt::format("is a time that clocks skip in {}{}", printable(rule.spelling.timezone),
                         kDstAdvice);
    case Misfit::repeated_time:
      return fmt::format("is a time that clocks show twice in {}{}",
                         printable(rule.spelling.timezone), kDstAdvice);
  }
  return "fits";
}

}  // namespace waybill
