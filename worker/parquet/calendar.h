#pragma once

#include <parquet/type_fwd.h>

#include <cstdint>

// Spark 2, and later ones in their legacy mode, count days before October 1582 by the Julian
// calendar, and times before 1900 by Java's old offsets of their zone.
namespace waybill::parquet_stream {

__extension__ using Nanos = __int128;

inline constexpr int64_t kSecond = 1'000'000'000;
inline constexpr int64_t kDay = 86'400 * kSecond;

enum class Calendar : uint8_t {
  gregorian,
  hybrid,
  hybrid_in_other_zone,  // Which Java alone could undo.
};

// `assume_utc` is for a file that names another zone, or none.
Calendar calendar_of(const parquet::FileMetaData& file, int leaf, bool assume_utc);

// The instant that has, in today's calendar, the date and time that its writer meant. Throws
// `old_timestamp` where that is not known.
Nanos in_gregorian(Nanos since_1970, Calendar calendar);

}  // namespace waybill::parquet_stream
