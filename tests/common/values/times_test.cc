#include "common/values/times.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "common/values/calendar.h"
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

}  // namespace
}  // namespace waybill::test
