#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The Gregorian calendar for the years 0001 to 9999. Tables make it several times as fast as
// <chrono>, which the tests compare it with.
namespace waybill {

inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kNanosPerSecond = 1'000'000'000;
inline constexpr int32_t kFirstDay = -719'162;  // 0001-01-01
inline constexpr int32_t kLastDay = 2'932'896;  // 9999-12-31

struct CalendarDay {
  int year = 0;
  int month = 0;
  int day = 0;
};

// The first day of each year, from 0001 to 10000.
inline constexpr auto kNewYears = [] {
  std::array<int32_t, 10'000> days{};
  for (size_t years = 0; years < days.size(); ++years) {
    const size_t leap_days = (years / 4) - (years / 100) + (years / 400);
    days[years] = kFirstDay + static_cast<int32_t>((years * 365) + leap_days);
  }
  return days;
}();

// Days from 1970-01-01. False if there is no such day.
inline bool count_days(CalendarDay date, int32_t& days) {
  static constexpr std::array<std::array<int16_t, 13>, 2> kDaysBeforeMonth{{
      {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
      {0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366},
  }};
  const auto years = static_cast<size_t>(date.year) - 1;
  const auto months = static_cast<size_t>(date.month) - 1;
  if (years >= kNewYears.size() - 1 || months >= 12) return false;
  const auto leap_days = static_cast<size_t>(kNewYears[years + 1] - kNewYears[years] - 365);
  const auto& before = kDaysBeforeMonth[leap_days];
  const int day_of_year = before[months] + date.day - 1;
  days = kNewYears[years] + day_of_year;
  return date.day >= 1 && day_of_year < before[months + 1];
}

}  // namespace waybill
