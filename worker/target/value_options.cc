#include "worker/target/value_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/error/error.h"
#include "common/text/names.h"
#include "common/text/printable.h"
#include "common/values/date_pattern.h"
#include "common/values/zones.h"

namespace waybill {
namespace {

Column& column_for_flag(Plan& plan, std::string_view flag, const std::string& name) {
  std::vector<std::string> names;
  std::vector<std::string> headers;
  for (const Column& column : plan.encoding.columns) names.push_back(column.name);
  for (const Route& route : plan.routes) headers.push_back(route.header);
  // A header as typed comes first, as it does for the flags that the source applies.
  std::optional<size_t> index = find_header(name, headers);
  if (!index) index = find_header(name, names);
  if (index) return plan.encoding.columns[*index];
  throw Error(codes::bad_usage, fmt::format("{} names {}, but the load has no such column.{}", flag,
                                            quote(name), suggest(name, names)));
}

bool holds_dates(Kind kind) {
  return kind == Kind::date || kind == Kind::timestamp || kind == Kind::timestamp_tz;
}

void apply_date_format(Plan& plan, const Setting& format) {
  Column& column = column_for_flag(plan, "--date-format", format.name);
  const bool clock = pattern_kind(format.value) == Kind::time;
  const Kind kind = column.rule.type.kind;
  if (clock ? kind != Kind::time : !holds_dates(kind)) {
    throw Error(codes::bad_usage,
                fmt::format("the --date-format {} spells {}, but the column {} is {}. Drop the "
                            "flag, or give the column such a type.",
                            quote(format.value), clock ? "a time of day" : "a date",
                            quote(column.name), printable(column.type)));
  }
  column.rule.spelling.date_format = format.value;
  // The pattern is the user's word on the type, so a value that does not match asks for no other.
  column.rule.inferred = column.provisional = column.unseen = false;
}

void apply_amount(Plan& plan, const std::string& name) {
  Column& column = column_for_flag(plan, "--amount", name);
  column.rule.spelling.amount = true;
  const Kind kind = column.rule.type.kind;
  if (column.rule.inferred || kind == Kind::integer || kind == Kind::decimal || kind == Kind::real)
    return;
  throw Error(codes::bad_usage,
              fmt::format("--amount reads numbers, but the column {} is {}. Drop the flag, or give "
                          "the column such a type.",
                          quote(column.name), printable(column.type)));
}

// An inferred type holds every value as it is.
bool can_round(const ValueRule& rule) {
  const Kind kind = rule.type.kind;
  return !rule.inferred &&
         (kind == Kind::integer || (kind == Kind::decimal && rule.type.precision != 0) ||
          kind == Kind::time || kind == Kind::timestamp || kind == Kind::timestamp_tz);
}

void apply_round(Plan& plan, const std::string& name) {
  if (name == "all") {
    for (Column& column : plan.encoding.columns) column.rule.round = can_round(column.rule);
    return;
  }
  Column& column = column_for_flag(plan, "--round", name);
  column.rule.round = can_round(column.rule);
  if (column.rule.round) return;
  plan.warnings.push_back(fmt::format(
      "--round has no effect on the column {} ({}), which {}", quote(column.name),
      printable(column.type),
      column.rule.inferred ? "is made to hold every value; --type gives it fewer decimals"
                           : "has no fixed number of decimals"));
}

void apply_timezone(Plan& plan, const InputOptions& input) {
  check_zone(input.timezone);
  bool applies = plan.encoding.window || !input.incremental.empty();  // To their bounds.
  for (Column& column : plan.encoding.columns) {
    if (column.rule.type.kind != Kind::timestamp_tz) continue;
    column.rule.spelling.timezone = input.timezone;
    column.rule.spelling.dst = input.dst;
    applies = true;
  }
  if (applies) return;
  plan.warnings.emplace_back(
      "--timezone has no effect, since no column has a zone and local times stay as they are; "
      "--type gives a new column a type with one");
}

}  // namespace

void apply_value_options(Plan& plan, const InputOptions& input) {
  for (const Setting& format : input.date_formats) apply_date_format(plan, format);
  for (const std::string& name : input.amounts) apply_amount(plan, name);
  for (const std::string& name : input.rounded) apply_round(plan, name);
  if (!input.timezone.empty()) {
    apply_timezone(plan, input);
  } else if (input.dst != Dst::refuse) {
    throw Error(codes::bad_usage, "--dst is about the local times of a zone. Add --timezone.");
  }
}

}  // namespace waybill
