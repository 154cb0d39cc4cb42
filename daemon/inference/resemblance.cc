#include "daemon/inference/resemblance.h"

#include <algorithm>
#include <array>

#include "common/text/ascii.h"
#include "common/values/numbers.h"
#include "common/values/numeral.h"
#include "common/values/strings.h"
#include "common/values/time_spellings.h"
#include "common/values/times.h"

namespace waybill {
namespace {

constexpr uint32_t kValuesLookedAt = 100;
constexpr size_t kMaxUnitLetters = 3;
constexpr auto kAdornments =
    std::to_array<std::string_view>({"$", "€", "£", "¥", "₹", "%", "(", ")", "-", " ", "\u00A0"});

bool is_quantity(std::string_view text) {
  return std::ranges::any_of(std::string_view(".,"), [text](char mark) {
    const auto numeral = parse_numeral(text, mark);
    return numeral && !numeral->code;
  });
}

bool is_adorned_quantity(std::string_view text) {
  const size_t space = text.rfind(' ');
  if (space != std::string_view::npos && text.size() - space - 1 <= kMaxUnitLetters &&
      std::ranges::none_of(text.substr(space), is_digit)) {
    text = text.substr(0, space);
  }
  for (size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view sign : kAdornments) {
      if (text.starts_with(sign)) text.remove_prefix(sign.size());
      if (text.ends_with(sign)) text.remove_suffix(sign.size());
    }
  }
  return is_quantity(text);
}

bool is_moment(std::string_view text) {
  Timestamp value;
  const Misfit misfit = read_timestamp(text, {.type = {Kind::timestamp}, .inferred = true}, value);
  return misfit != Misfit::spelling && misfit != Misfit::range;
}

// A day, a month and a year of two digits or four, in either order, and then anything but a number.
bool starts_like_date(std::string_view text) {
  TextCursor cursor(trim_blanks(text));
  const size_t first = cursor.take_digits().size();
  const char separator = cursor.done() ? ' ' : cursor.rest().front();
  if (std::string_view("-/.").find(separator) == std::string_view::npos) return false;
  cursor.take(separator);
  int month = 0;
  const size_t second = take_month_name(cursor, month) ? 2 : cursor.take_digits().size();
  if (!cursor.take(separator)) return false;
  const size_t third = cursor.take_digits().size();
  // Versions and sections have dots too, but seldom two digits in each part.
  const size_t least = separator == '/' ? 1 : 2;
  const auto is_short = [least](size_t digits) { return digits >= least && digits <= 2; };
  return is_short(second) && !cursor.take(separator) &&
         ((first == 4 && is_short(third)) || (is_short(first) && (third == 2 || third == 4)));
}

}  // namespace

Sort sort_of(std::string_view text) {
  const ValueRule inferred{.inferred = true};
  if (bool value = false; read_boolean(text, inferred, value) == Misfit::none) return Sort::boolean;
  if (std::ranges::none_of(text, is_digit)) return Sort::word;
  const std::string_view number = text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0));
  if (parse_amount(number, '.') || parse_amount(number, ',')) return Sort::number;
  if (int64_t nanos = 0; is_moment(text) || starts_like_date(text) ||
                         read_time(text, inferred, nanos) == Misfit::none) {
    return Sort::moment;
  }
  Uuid uuid;
  return read_uuid(text, inferred, uuid) == Misfit::none ? Sort::uuid : Sort::word;
}

bool Resemblance::done() const {
  const uint32_t others = seen_ - numbers_ - dates_ - adorned_ - other_dates_;
  return seen_ == kValuesLookedAt || 4 * others > kValuesLookedAt;
}

void Resemblance::observe(std::string_view text) {
  ++seen_;
  if (is_quantity(text)) {
    ++numbers_;
  } else if (is_moment(text)) {
    ++dates_;
  } else if (is_adorned_quantity(text)) {
    ++adorned_;
  } else if (starts_like_date(text)) {
    ++other_dates_;
  }
}

Resemblance::Look Resemblance::look() const {
  if (adorned_ > 0 && numbers_ + adorned_ == seen_) return Look::adorned_numbers;
  if (other_dates_ > 0 && dates_ + other_dates_ == seen_) return Look::other_dates;
  if (4 * numbers_ >= 3 * seen_) return Look::numbers;
  return 4 * dates_ >= 3 * seen_ ? Look::dates : Look::text;
}

}  // namespace waybill
