#include "common/values/times.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "common/error/error.h"
#include "common/values/calendar.h"
#include "common/values/date_pattern.h"
#include "common/values/zones.h"
#include "tests/common/values/rules.h"

namespace waybill::test {
namespace {

template <typename Value, typename Write>
std::string respell(Misfit (*read)(std::string_view, const ValueRule&, Value&), Write write,
                    std::string_view text, const ValueRule& rule) {
  Value value{};
  const Misfit misfit = read(text, rule, value);
  std::array<char, kMaxTimestampBytes> out{};
  return misfit == Misfit::none ? std::string(out.data(), write(value, out.data()))
                                : refused(misfit);
}

std::string date(std::string_view text, const ValueRule& rule = inferred_rule(Kind::date)) {
  return respell(read_date, write_date, text, rule);
}

std::string clock(std::string_view text, const ValueRule& rule = inferred_rule(Kind::time)) {
  return respell(read_time, write_time, text, rule);
}

std::string timestamp(std::string_view text, const ValueRule& rule) {
  return respell(read_timestamp, write_timestamp, text, rule);
}

TEST(Dates, AgreeWithTheStandardCalendarFromTheFirstDayToTheLast) {
  std::array<char, kDateBytes> text{};
  for (int32_t day = kFirstDay; day <= kLastDay; day += day > 0 && day < 20'000 ? 1 : 97) {
    write_date(day, text.data());
    int32_t read = 0;
    ASSERT_EQ(read_date({text.data(), text.size()}, {}, read), Misfit::none) << day;
    ASSERT_EQ(read, day);
  }
  EXPECT_EQ(date("0001-01-01"), "0001-01-01");
  EXPECT_EQ(date("9999-12-31"), "9999-12-31");
}

TEST(Dates, MustExist) {
  for (const char* text : {"0000-01-01", "1900-02-29", "2026-04-31", "2026-13-01", "2026-01-00"}) {
    EXPECT_EQ(date(text), refused(Misfit::range)) << text;
  }
}

TEST(Dates, ComeInTheUsualSpellings) {
  for (const char* text : {" 2026-12-25 ", "2026/12/25", "25.12.2026", "25-Dec-2026",
                           "Dec 25, 2026", "25 DECEMBER 2026"}) {
    EXPECT_EQ(date(text), "2026-12-25") << text;
  }
  for (const char* text : {"", "25/12/26", "2026-12/25", "2026.12.25", "20261225", "Dec 2026"}) {
    EXPECT_EQ(date(text), refused(Misfit::spelling)) << text;
  }
}

TEST(Dates, BetweenSlashesNeedAnOrder) {
  ValueRule rule = declared_rule(Kind::date);
  EXPECT_EQ(date("01/02/2026", rule), refused(Misfit::ambiguous_date));
  rule.spelling.date_order = DateOrder::dmy;
  EXPECT_EQ(date("01/02/2026", rule), "2026-02-01");
  rule.spelling.date_order = DateOrder::mdy;
  EXPECT_EQ(date("1/2/2026", rule), "2026-01-02");
  EXPECT_EQ(date("25/12/2026", rule), refused(Misfit::ambiguous_date));
}

TEST(Dates, ADeclaredColumnTakesMidnightButDropsNoTime) {
  EXPECT_EQ(date("2026-12-25 00:00:00", declared_rule(Kind::date)), "2026-12-25");
  EXPECT_EQ(date("2026-12-25 00:00:01", declared_rule(Kind::date)), refused(Misfit::too_precise));
  EXPECT_EQ(date("2026-12-25 00:00:00"), refused(Misfit::spelling));
}

TEST(Times, MayHaveAmOrPm) {
  EXPECT_EQ(clock("12:05 AM"), "00:05:00");
  EXPECT_EQ(clock("12:05pm"), "12:05:00");
  EXPECT_EQ(clock("1:05:09 PM"), "13:05:09");
  EXPECT_EQ(clock("13:05 PM"), refused(Misfit::range));
}

TEST(Times, AreNeverRoundedWrappedOrStrippedOfAZone) {
  EXPECT_EQ(clock("09:30:00.25"), "09:30:00.250");
  EXPECT_EQ(clock("09:30:00.1234560000"), "09:30:00.123456");
  EXPECT_EQ(clock("09:30:00.1234567"), refused(Misfit::too_precise));
  EXPECT_EQ(clock("23:59:60"), refused(Misfit::range));
  EXPECT_EQ(clock("09:30:00+01"), refused(Misfit::zone));
}

TEST(Timestamps, WithoutAZoneStayWithoutOne) {
  const ValueRule rule = inferred_rule(Kind::timestamp);
  EXPECT_EQ(timestamp("2026-03-29T02:30", rule), "2026-03-29 02:30:00");
  EXPECT_EQ(timestamp("1969-12-31 23:59:59.5", rule), "1969-12-31 23:59:59.500");
  EXPECT_EQ(timestamp("Dec 25, 2026", rule), "2026-12-25 00:00:00");
  EXPECT_EQ(timestamp("2026-03-29T02:30:00Z", rule), refused(Misfit::zone));
}

TEST(Timestamps, WithAZoneBecomeUtc) {
  const ValueRule rule = inferred_rule(Kind::timestamp_tz);
  for (const char* text : {"2026-01-01T00:30:00Z", "2026-01-01 00:30 UTC", "2026-01-01 06:00+05:30",
                           "2025-12-31 19:30:00 -0500", "2026-01-01 01:30:00+01"}) {
    EXPECT_EQ(timestamp(text, rule), "2026-01-01T00:30:00Z") << text;
  }
  EXPECT_EQ(timestamp("0001-01-01 00:00+01", rule), refused(Misfit::range));
  EXPECT_EQ(timestamp("2026-01-01 00:30", rule), refused(Misfit::spelling));
  EXPECT_EQ(timestamp("2026-01-01 00:30", declared_rule(Kind::timestamp_tz)),
            "2026-01-01 00:30:00");
}

// A space at the end changes no value, but keeps it off the fast path.
TEST(Timestamps, ReadTheSameOnTheFastPathAsOnTheGeneralOne) {
  constexpr std::string_view kBytes = "0123456789-:./TZ\x80\xff";
  std::mt19937 random(3);
  for (int i = 0; i < 20'000; ++i) {
    std::string text = "2024-02-28 13:45:59.123456789";
    text.resize(19 + (random() % 11));
    for (int edit = 0; edit < 2; ++edit) {
      text[random() % text.size()] = kBytes[random() % kBytes.size()];
    }
    ValueRule rule = declared_rule(Kind::timestamp_tz);
    rule.type.fraction_digits = static_cast<uint32_t>(random() % 10);
    ASSERT_EQ(timestamp(text, rule), timestamp(text + " ", rule)) << text;
    ASSERT_EQ(date(text.substr(0, 10), rule), date(text.substr(0, 10) + " ", rule)) << text;
    ASSERT_EQ(clock(text.substr(11), rule), clock(text.substr(11) + " ", rule)) << text;
  }
}

TEST(RoundedTimes, CarryAsFarAsTheyMustButNotOutOfRange) {
  const ValueRule moment{.type = {.kind = Kind::timestamp, .fraction_digits = 3}, .round = true};
  EXPECT_EQ(timestamp("2026-12-25 09:30:00.1235", moment), "2026-12-25 09:30:00.124");
  EXPECT_EQ(timestamp("2026-12-25 09:30:00.12349999999", moment), "2026-12-25 09:30:00.123");
  EXPECT_EQ(timestamp("2026-12-31 23:59:59.9995", moment), "2027-01-01 00:00:00");
  EXPECT_EQ(timestamp("9999-12-31 23:59:59.9995", moment), refused(Misfit::range));
  const ValueRule seconds{.type = {.kind = Kind::time, .fraction_digits = 0}, .round = true};
  EXPECT_EQ(clock("09:59:59.5", seconds), "10:00:00");
  EXPECT_EQ(clock("23:59:59.5", seconds), refused(Misfit::range));
}

std::string in_zone(std::string_view text, const std::string& zone, Dst dst = Dst::refuse) {
  return timestamp(text, {.type = {.kind = Kind::timestamp_tz},
                          .spelling = {.timezone = zone, .dst = dst},
                          .round = true});
}

TEST(Zones, GiveALocalTimeItsInstant) {
  EXPECT_EQ(in_zone("2026-01-15 12:00:00", "Europe/Berlin"), "2026-01-15T11:00:00Z");
  EXPECT_EQ(in_zone("Jul 15, 2126 12:00", "Europe/Berlin"), "2126-07-15T10:00:00Z");
  EXPECT_EQ(in_zone("2026-07-15", "America/New_York"), "2026-07-15T04:00:00Z");
  EXPECT_EQ(in_zone("2026-07-15 12:00:00", "+05:30"), "2026-07-15T06:30:00Z");
  EXPECT_EQ(in_zone("2026-07-15 12:00:00-01", "Europe/Berlin"), "2026-07-15T13:00:00Z");
  EXPECT_EQ(in_zone("9999-12-31 23:00:00", "America/New_York"), refused(Misfit::range));
  EXPECT_EQ(timestamp("2026-03-29 02:30:00", {{Kind::timestamp}, {.timezone = "Europe/Berlin"}}),
            "2026-03-29 02:30:00");
}

TEST(Zones, LeaveSkippedAndRepeatedTimesToTheUser) {
  const std::string berlin = "Europe/Berlin";
  EXPECT_EQ(in_zone("2026-03-29 02:30:00", berlin), refused(Misfit::skipped_time));
  EXPECT_EQ(in_zone("2026-03-29 02:30:00", berlin, Dst::earlier), "2026-03-29T00:30:00Z");
  EXPECT_EQ(in_zone("2026-03-29 02:30:00", berlin, Dst::later), "2026-03-29T01:30:00Z");
  EXPECT_EQ(in_zone("2026-10-25 02:30:00", berlin), refused(Misfit::repeated_time));
  EXPECT_EQ(in_zone("2026-10-25 02:30:00", berlin, Dst::earlier), "2026-10-25T00:30:00Z");
  EXPECT_EQ(in_zone("2026-10-25 02:30:00", berlin, Dst::later), "2026-10-25T01:30:00Z");
  EXPECT_EQ(in_zone("2026-03-29 01:59:59.9999999", berlin), "2026-03-29T01:00:00Z");
}

TEST(Zones, AreNamesAndNeverPathsOrTheMachinesOwn) {
  for (const char* name :
       {"", "Mars/Olympus", "Europe", "localtime", "/etc/localtime", "Europe/../UTC"}) {
    EXPECT_THROW(check_zone(name), Error) << name;
  }
}

std::string by_pattern(const std::string& pattern, std::string_view text) {
  const ValueRule rule{{pattern_kind(pattern)}, {.date_format = pattern}};
  if (rule.type.kind == Kind::date) return date(text, rule);
  return rule.type.kind == Kind::time ? clock(text, rule) : timestamp(text, rule);
}

TEST(DatePatterns, ReadEachDirective) {
  EXPECT_EQ(by_pattern("%d/%m/%y", " 1/2/68 "), "2068-02-01");
  EXPECT_EQ(by_pattern("%D", "01/02/69"), "1969-01-02");
  EXPECT_EQ(by_pattern("%d%b%Y", "25DEC2026"), "2026-12-25");
  EXPECT_EQ(by_pattern("%B %Y", "March 2026"), "2026-03-01");
  EXPECT_EQ(by_pattern("%Y.%j", "2024.366"), "2024-12-31");
  EXPECT_EQ(by_pattern("%Y年%-m月%-d日", "2026年3月9日"), "2026-03-09");
  EXPECT_EQ(by_pattern("%I.%M %p", "12.05 am"), "00:05:00");
  EXPECT_EQ(by_pattern("%Y%m%d%H%M%S", "20261225093000"), "2026-12-25 09:30:00");
  EXPECT_EQ(by_pattern("%F %T,%f", "2026-12-25 09:30:00,25"), "2026-12-25 09:30:00.250");
  EXPECT_EQ(by_pattern("%a %b %e %T %z %Y", "Sat Dec  5 09:30:00 +0100 2026"),
            "2026-12-05T08:30:00Z");
  EXPECT_EQ(by_pattern("%s", "1798191000"), "2026-12-25T09:30:00Z");
  EXPECT_EQ(by_pattern("%Q", "1798191000005"), "2026-12-25T09:30:00.005Z");
  EXPECT_EQ(by_pattern("%Q", "-250"), "1969-12-31T23:59:59.750Z");
  EXPECT_EQ(by_pattern("%s.%f", "-0.25"), "1969-12-31T23:59:59.750Z");
}

TEST(DatePatterns, TakeNoOtherSpellingAndNoImpossibleDay) {
  EXPECT_EQ(by_pattern("%Y-%d-%m", "2026-01-02"), "2026-02-01");
  EXPECT_EQ(by_pattern("%d/%m/%y", "2026-01-02"), refused(Misfit::spelling));
  EXPECT_EQ(by_pattern("%d/%m/%y", "01/02/2026"), refused(Misfit::spelling));
  EXPECT_EQ(by_pattern("%d/%m/%Y", "01/02/26"), refused(Misfit::spelling));
  EXPECT_EQ(by_pattern("%Y%m%d", "2026111"), refused(Misfit::spelling));
  EXPECT_EQ(by_pattern("%d/%m/%y", "31/02/26"), refused(Misfit::range));
  EXPECT_EQ(by_pattern("%Y.%j", "2026.366"), refused(Misfit::range));
  EXPECT_EQ(by_pattern("%s", "1798191000000"), refused(Misfit::range));
}

TEST(DatePatterns, ThatWouldLoseOrInventAPartAreRefused) {
  for (const char* pattern : {"", "DD/MM/YYYY", "%d/%m", "%d/%M/%Y", "%F %H:%m", "%I:%M", "%Y %Q",
                              "%Y%", "%s %Y", "%s %H", "%Y %j %m", "%Y %H"}) {
    EXPECT_THROW(pattern_kind(pattern), Error) << pattern;
  }
}

}  // namespace
}  // namespace waybill::test
