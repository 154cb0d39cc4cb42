#include "common/values/date_pattern.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "common/error/error.h"
#include "common/text/ascii.h"
#include "common/text/printable.h"
#include "common/values/calendar.h"

namespace waybill {
namespace {

constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};
constexpr std::string_view kNumberDirectives = "YymdejHIMSsQf";
constexpr int kFirstTwoDigitYear = 69;  // As POSIX has it: 69 is 1969, and 68 is 2068.

// The pattern without abbreviations. `%-d` says that there is no padding, which reading never
// needs.
std::string expand_pattern(std::string_view pattern) {
  std::string plain;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] != '%') {
      plain += pattern[at];
      continue;
    }
    if (pattern.substr(at + 1).starts_with('-')) ++at;
    const char letter = ++at < pattern.size() ? pattern[at] : ' ';
    switch (letter) {
      case 'F': plain += "%Y-%m-%d"; break;
      case 'D': plain += "%m/%d/%y"; break;
      case 'T': plain += "%H:%M:%S"; break;
      case 'R': plain += "%H:%M"; break;
      default: plain += {'%', letter};
    }
  }
  return plain;
}

class PatternReader {
 public:
  PatternReader(std::string_view text, const ValueRule& rule) : cursor_(text), rule_(rule) {}

  Misfit read(std::string_view pattern, WallTime& value) {
    bool after_number = false;
    for (size_t at = 0; at < pattern.size() && misfit_ == Misfit::none; ++at) {
      if (pattern[at] != '%') {
        require(take_literal(pattern[at]));
        after_number = false;
        continue;
      }
      const char letter = pattern[++at];
      const std::string_view next = pattern.substr(at + 1, 2);
      packed_ = after_number || (next.starts_with('%') && is_number(next.back()));
      take_directive(letter);
      after_number = is_number(letter);
    }
    require(cursor_.done());
    return misfit_ == Misfit::none ? assemble(value) : misfit_;
  }

 private:
  static bool is_number(char letter) {
    return kNumberDirectives.find(letter) != std::string_view::npos;
  }

  void require(bool read) {
    if (!read && misfit_ == Misfit::none) misfit_ = Misfit::spelling;
  }

  // A run of spaces in the pattern stands for any run of them.
  bool take_literal(char wanted) {
    if (wanted != ' ') return cursor_.take_word({&wanted, 1});
    if (cursor_.take_spaces()) spaced_ = cursor_.rest().data();
    return spaced_ == cursor_.rest().data();
  }

  // Where numbers touch, only their full widths tell them apart.
  int take_number(size_t least_digits, size_t most_digits) {
    const std::string_view digits = cursor_.take_digits(most_digits);
    require(digits.size() >= (packed_ ? most_digits : least_digits));
    return small_number(digits);
  }

  void take_directive(char letter) {
    switch (letter) {
      case 'Y': date_.year = take_number(4, 4); break;
      case 'y':
        date_.year = take_number(2, 2);
        date_.year += date_.year < kFirstTwoDigitYear ? 2000 : 1900;
        break;
      case 'm': date_.month = take_number(1, 2); break;
      case 'b':
      case 'B': require(take_month_name(cursor_, date_.month)); break;
      case 'd':
      case 'e': date_.day = take_number(1, 2); break;
      case 'j': day_of_year_ = take_number(1, 3); break;
      case 'a':
      case 'A': require(take_name(cursor_, kWeekdays).has_value()); break;
      case 'H':
      case 'I': hour_ = take_number(1, 2); break;
      case 'M': minute_ = take_number(1, 2); break;
      case 'S': second_ = take_number(1, 2); break;
      case 'f': misfit_ = take_fraction(cursor_, rule_, nanos_); break;
      case 'p':
        afternoon_ = cursor_.take_word("pm");
        require(*afternoon_ || cursor_.take_word("am"));
        break;
      case 'z':
        east_ = take_zone(cursor_);
        require(east_.has_value());
        break;
      case 's': take_epoch_seconds(); break;
      case 'Q': take_epoch_milliseconds(); break;
      default: require(cursor_.take('%'));
    }
  }

  void take_epoch_seconds() {
    before_epoch_ = cursor_.take('-');
    const std::string_view digits = cursor_.take_digits();
    require(!digits.empty());
    int64_t seconds = INT64_MAX;
    std::from_chars(digits.data(), digits.data() + digits.size(), seconds);
    epoch_seconds_ = before_epoch_ ? -seconds : seconds;
  }

  void take_epoch_milliseconds() {
    take_epoch_seconds();
    const int64_t milliseconds = epoch_seconds_.value();
    epoch_seconds_ = milliseconds / 1000;
    const std::string digits = fmt::format("{:03}", std::abs(milliseconds % 1000));
    TextCursor fraction(digits);
    if (misfit_ == Misfit::none) misfit_ = take_fraction(fraction, rule_, nanos_);
  }

  Misfit assemble_instant(WallTime& value) const {
    constexpr int64_t kFirst = kFirstDay * kSecondsPerDay;
    const bool borrows = before_epoch_ && nanos_ != 0;
    const int64_t seconds = *epoch_seconds_ - (borrows ? 1 : 0);
    if (seconds < kFirst || seconds >= (kLastDay + 1) * kSecondsPerDay) return Misfit::range;
    value = {.days = kFirstDay + static_cast<int32_t>((seconds - kFirst) / kSecondsPerDay),
             .time = {.seconds = static_cast<int32_t>((seconds - kFirst) % kSecondsPerDay),
                      .nanos = borrows ? static_cast<uint32_t>(kNanosPerSecond) - nanos_ : nanos_},
             .east = 0};
    // No zone is written, so a column without one drops none: it gets the time in UTC.
    if (rule_.type.kind == Kind::timestamp) value.east.reset();
    return Misfit::none;
  }

  Misfit assemble(WallTime& value) const {
    if (epoch_seconds_) return assemble_instant(value);
    if (!count_days(date_, value.days)) return Misfit::range;
    if (day_of_year_) {
      value.days += *day_of_year_ - 1;
      const int32_t next_year = kNewYears[static_cast<size_t>(date_.year)];
      if (*day_of_year_ == 0 || value.days >= next_year) return Misfit::range;
    }
    if (afternoon_ && (hour_ < 1 || hour_ > 12)) return Misfit::range;
    const int hour = afternoon_ ? (hour_ % 12) + (*afternoon_ ? 12 : 0) : hour_;
    if (hour > 23 || minute_ > 59 || second_ > 59) return Misfit::range;
    value.time = {.seconds = (hour * 3600) + (minute_ * 60) + second_, .nanos = nanos_};
    value.east = east_;
    return Misfit::none;
  }

  TextCursor cursor_;
  const ValueRule& rule_;
  Misfit misfit_ = Misfit::none;
  bool packed_ = false;           // The directive in hand touches another number.
  const char* spaced_ = nullptr;  // Where the latest run of spaces ended.

  CalendarDay date_{.year = 1970, .month = 1, .day = 1};
  std::optional<int> day_of_year_;
  int hour_ = 0;
  int minute_ = 0;
  int second_ = 0;
  uint32_t nanos_ = 0;
  std::optional<bool> afternoon_;
  std::optional<int32_t> east_;
  std::optional<int64_t> epoch_seconds_;
  bool before_epoch_ = false;
};

[[noreturn]] void refuse_pattern(std::string_view pattern, std::string_view why) {
  throw Error(codes::bad_usage,
              fmt::format("the --date-format pattern {} {}. Write it as for strftime, such as "
                          "'%d/%m/%y' or '%d/%m/%Y %H:%M:%S'.",
                          quote(pattern), why));
}

// The letters of the pattern's directives, but for `%%`.
std::string directives_of(std::string_view pattern) {
  const std::string plain = expand_pattern(pattern);
  std::string letters;
  for (size_t at = plain.find('%'); at != std::string::npos; at = plain.find('%', at + 2)) {
    const char letter = plain[at + 1];
    if (std::string_view("YymbBdejaAHIMSfpzsQ%").find(letter) == std::string_view::npos) {
      refuse_pattern(pattern, "has the unknown directive " + quote(plain.substr(at, 2)));
    }
    if (letter != '%') letters += letter;
  }
  return letters;
}

}  // namespace

Kind pattern_kind(std::string_view pattern) {
  const std::string letters = directives_of(pattern);
  const auto has = [&](std::string_view part) {
    const auto count = std::ranges::count_if(
        letters, [part](char letter) { return part.find(letter) != std::string_view::npos; });
    if (count > 1) refuse_pattern(pattern, "has a part twice (%m is the month, %M the minute)");
    return count == 1;
  };
  const auto needs = [&](std::string_view part, std::string_view other, std::string_view what) {
    if (has(part) && !has(other)) refuse_pattern(pattern, fmt::format("has {}", what));
  };
  needs("mbBj", "Yy", "no year");
  needs("dej", "mbBj", "no month (%m is the month, %M the minute)");
  needs("M", "HI", "a minute but no hour (%m is the month, %M the minute)");
  needs("S", "M", "a second but no minute");
  needs("f", "Ss", "a fraction but no second");
  needs("I", "p", "%I but no %p for AM or PM");
  needs("p", "HI", "%p but no hour");
  needs("z", "HI", "a zone but no hour");
  needs("z", "Yy", "a zone but no date");
  if (has("j") && has("mbB")) refuse_pattern(pattern, "has a month beside the day of the year");
  if (has("Yy") && has("HI") && !has("dej")) refuse_pattern(pattern, "has an hour but no day");
  if (has("s") && letters != "s" && letters != "sf")
    refuse_pattern(pattern, "has other parts beside %s");
  if (has("Q") && letters != "Q") refuse_pattern(pattern, "has other parts beside %Q");
  if (has("YysQ") && has("HIsQ")) return has("zsQ") ? Kind::timestamp_tz : Kind::timestamp;
  if (!has("Yy") && !has("HI")) refuse_pattern(pattern, "has neither a year nor an hour");
  return has("Yy") ? Kind::date : Kind::time;
}

Misfit read_by_pattern(std::string_view text, const ValueRule& rule, WallTime& value) {
  const std::string_view pattern = trim_blanks(rule.spelling.date_format);
  return PatternReader(trim_blanks(text), rule).read(expand_pattern(pattern), value);
}

}  // namespace waybill
