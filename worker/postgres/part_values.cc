#include "worker/postgres/part_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/text/printable.h"
#include "common/values/numbers.h"
#include "common/values/strings.h"
#include "common/values/times.h"
#include "worker/postgres/far_dates.h"
#include "worker/postgres/flaw.h"
#include "worker/postgres/json_text.h"

namespace waybill::postgres {
namespace {

void require_fit(Misfit misfit, const ValueRule& rule) {
  if (misfit == Misfit::none) return;
  if (misfit == Misfit::ambiguous_mark) misfit = Misfit::spelling;
  const std::string why = explain(misfit, rule);
  // Of the flags that it names, only those about dates and zones reach into a column's values.
  const bool reaches = misfit == Misfit::ambiguous_date || misfit == Misfit::no_zone ||
                       misfit == Misfit::skipped_time || misfit == Misfit::repeated_time;
  throw Flaw(reaches ? why : why.substr(0, why.find(" (--")));
}

template <class Value>
Value fitting(Misfit (*reader)(std::string_view, const ValueRule&, Value&), std::string_view text,
              const ValueRule& rule) {
  Value value{};
  require_fit(reader(text, rule, value), rule);
  return value;
}

// Without the zeros that end a fraction.
std::string shortest(std::string text) {
  if (text.find('.') == std::string::npos) return text;
  text.resize(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

// It stays as written, which keeps its scale and does not spell an exponent out.
PartValue read_number_part(std::string_view text, const ValueRule& rule) {
  const bool endless = is_infinity(text, rule) || spells(text, rule, "-infinity");
  if (spells(text, rule, "nan") || (endless && rule.type.precision == 0)) {
    return {.text = std::string(text)};
  }
  if (rule.type.kind == Kind::real) {
    if (!std::isfinite(fitting(read_real, text, rule))) return {.text = std::string(text)};
  } else {
    fitting(read_decimal, text, rule);
  }
  if (text.find_first_not_of("0123456789+-.eE") != std::string_view::npos) {
    require_fit(Misfit::spelling, rule);
  }
  return {.text = std::string(text)};
}

PartValue read_moment_part(std::string_view text, const ValueRule& rule) {
  if (is_infinity(text, rule) || spells(text, rule, "-infinity")) {
    return {.text = std::string(text.substr(text.starts_with('+') ? 1 : 0))};
  }
  const bool date = rule.type.kind == Kind::date;
  auto far = read_far_date(text, date ? kLastDateYear : kLastTimestampYear);
  if (Timestamp any; far && read_timestamp(text, rule, any) == Misfit::none) far.reset();
  // One of those is staged as it is, so it cannot be given a zone.
  if (Timestamp any;
      far && !rule.spelling.timezone.empty() &&
      read_timestamp(far->near, {.type = rule.type, .spelling = {.target_zone = "any"}}, any) ==
          Misfit::no_zone) {
    throw Flaw("needs an offset, since it is outside the years 0001 to 9999");
  }
  const std::string_view near = far ? far->near : text;
  std::array<char, kMaxTimestampBytes> room{};
  PartValue value;
  if (date) {
    const int32_t days = fitting(read_date, near, rule);
    value = {.text = {room.data(), write_date(days, room.data())}, .order = 1.0 * days};
  } else {
    Timestamp moment = fitting(read_timestamp, near, rule);
    moment.zoned = false;
    value = {.text = shortest({room.data(), write_timestamp(moment, room.data())}),
             .order = static_cast<double>(moment.seconds)};
    if (rule.type.kind == Kind::timestamp_tz) value.text += "+00";
  }
  return far ? PartValue{.text = std::string(text)} : value;
}

std::string read_time_part(std::string_view text, const ValueRule& rule) {
  if (spells(text, rule, "24:00:00")) return std::string(text);
  std::array<char, kMaxTimeBytes> room{};
  return shortest({room.data(), write_time(fitting(read_time, text, rule), room.data())});
}

PartValue read_plain_part(std::string_view text, const ValueRule& rule) {
  PartValue value;
  switch (rule.type.kind) {
    case Kind::text:
    case Kind::json: require_fit(check_text(value.text = text, rule), rule); break;
    case Kind::boolean: value.text = fitting(read_boolean, text, rule) ? "t" : "f"; break;
    case Kind::integer: {
      const int64_t number = fitting(read_integer, text, rule);
      return {.text = std::to_string(number), .order = static_cast<double>(number)};
    }
    case Kind::decimal:
    case Kind::real: return read_number_part(trim_blanks(text), rule);
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_tz: return read_moment_part(trim_blanks(text), rule);
    case Kind::time: value.text = read_time_part(text, rule); break;
    case Kind::uuid:
      value.text.resize(kUuidBytes);
      write_uuid(fitting(read_uuid, text, rule), value.text.data());
      break;
    case Kind::bytes: {
      std::string bytes(text.size() / 2, '\0');
      require_fit(read_bytes(text, rule, bytes.data()), rule);
      bytes.pop_back();
      append_bytes(bytes, value.text);
      break;
    }
  }
  return value;
}

std::string read_money_part(std::string_view text, ValueRule rule, const std::string& mark) {
  rule.spelling.amount = true;
  std::string digits;
  append_decimal(fitting(read_decimal, text, rule), digits);
  digits = shortest(digits);
  const size_t point = digits.find('.');
  return point == std::string::npos ? digits : digits.replace(point, 1, mark);
}

// The server would give a time without an offset that of the role's zone on the day of the load.
std::string read_zoned_time_part(std::string_view text, const Spelling& spelling) {
  const ValueRule local{.type = {.kind = Kind::time, .fraction_digits = 9}};
  int64_t nanos = 0;
  if (read_time(text, local, nanos) != Misfit::none) return std::string(text);
  const std::string& zone = spelling.timezone.empty() ? spelling.target_zone : spelling.timezone;
  if (zone.empty() || zone == "UTC") return read_time_part(text, local) + "+00";
  throw Flaw(fmt::format(
      "has no offset, and a time without a date takes none from the zone {} (write one, or pass "
      "--timezone UTC)",
      printable(zone)));
}

void check_label(std::string_view text, std::span<const std::string> labels) {
  constexpr size_t kShown = 5;
  if (std::ranges::find(labels, text) != labels.end()) return;
  std::string shown;
  for (const std::string& label : labels.first(std::min(kShown, labels.size()))) {
    shown += (shown.empty() ? "" : ", ") + quote(label);
  }
  throw Flaw(fmt::format("is none of the enum's labels {}{} (ALTER TYPE ... ADD VALUE adds one)",
                         shown, labels.size() > kShown ? " and so on" : ""));
}

void check_json(std::string_view text, const Charset* jsonb) {
  TextCursor cursor(text);
  take_json(cursor, jsonb);
  if (!cursor.done()) throw Flaw(fmt::format("is not valid JSON from {} on", quote(cursor.rest())));
}

}  // namespace

PartValue read_part_value(std::string_view text, const TypePart& part, const Spelling& spelling,
                          const Charset& charset) {
  const ValueRule rule{.type = part.type,
                       .spelling = {.decimal_mark = DecimalMark::point,
                                    .date_order = spelling.date_order,
                                    .timezone = spelling.timezone,
                                    .dst = spelling.dst,
                                    .target_zone = spelling.target_zone}};
  switch (form_of(part)) {
    case Form::plain: return read_plain_part(text, rule);
    case Form::money: return {.text = read_money_part(text, rule, part.words.at(0))};
    case Form::time_with_zone: return {.text = read_zoned_time_part(text, spelling)};
    case Form::label: check_label(text, part.words); break;
    case Form::json: check_json(text, nullptr); break;
    case Form::jsonb: check_json(text, &charset); break;
    default: break;
  }
  return {.text = std::string(text)};
}

}  // namespace waybill::postgres
