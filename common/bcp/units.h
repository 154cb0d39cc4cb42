#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/bcp/type.h"
#include "common/values/calendar.h"

// What the encoder and the decoder both know of numbers and times. Days count from 1970-01-01.
namespace waybill::bcp {

using Magnitude = __uint128_t;

inline constexpr auto kDecimalPowers = [] {
  std::array<Magnitude, kMaxPrecision + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline constexpr size_t kDayBytes = 3;
inline constexpr size_t kTickBytes = 5;
inline constexpr int64_t kNanosPerTick = 100;
inline constexpr int64_t kTicksPerSecond = kNanosPerSecond / kNanosPerTick;
inline constexpr int32_t kMaxOffsetMinutes = 14 * 60;

inline constexpr int32_t kDayOf1900 = -25'567;
inline constexpr int32_t kFirstDatetimeDay = -79'257;  // 1753-01-01
inline constexpr int64_t kDatetimeTicksPerSecond = 300;
inline constexpr int64_t kNanosPerMilli = 1'000'000;

// A datetime's ticks print as the nearest millisecond, which ends in 0, 3 or 7.
constexpr int64_t millis_of_ticks(int64_t ticks) { return ((ticks * 10) + 1) / 3; }

// From a UUID's bytes to a uniqueidentifier's, and back.
inline constexpr std::array<uint8_t, 16> kGuidOrder{3, 2, 1,  0,  5,  4,  7,  6,
                                                    8, 9, 10, 11, 12, 13, 14, 15};

constexpr bool is_within_years(int64_t seconds) {
  return seconds >= kFirstDay * kSecondsPerDay && seconds < (kLastDay + 1) * kSecondsPerDay;
}

}  // namespace waybill::bcp
