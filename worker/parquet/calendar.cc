#include "worker/parquet/calendar.h"

#include <arrow/util/key_value_metadata.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>
#include <array>

#include "worker/parquet/refusal.h"

namespace waybill::parquet_stream {
namespace {

// In days from 1970.
constexpr int64_t kYear1900 = -25'567;
constexpr int64_t kFirstGregorianDay = -141'427;
constexpr int64_t kJulianMarchOfYear0 = -719'470;

constexpr auto kNamesOfUtc = std::to_array<std::string_view>(
    {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00", "Universal", "Etc/Universal"});

Nanos floor_of(Nanos value, int64_t divisor) {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

}  // namespace

Calendar calendar_of(const parquet::FileMetaData& file, int leaf, bool assume_utc) {
  const auto& keys = file.key_value_metadata();
  if (!keys) return Calendar::gregorian;
  const parquet::ColumnDescriptor& column = *file.schema()->Column(leaf);
  const bool int96 = column.physical_type() == parquet::Type::INT96;
  const std::string version = keys->Get("org.apache.spark.version").ValueOr("");
  const bool legacy =
      version.starts_with("2.") || (int96 && version.starts_with("3.0.")) ||
      keys->Contains(int96 ? "org.apache.spark.legacyINT96" : "org.apache.spark.legacyDateTime");
  if (!legacy) return Calendar::gregorian;

  const parquet::LogicalType& type = *column.logical_type();
  if (type.is_date()) return Calendar::hybrid;
  const bool instant =
      int96 || (type.is_timestamp() &&
                dynamic_cast<const parquet::TimestampLogicalType&>(type).is_adjusted_to_utc());
  if (!instant) return Calendar::gregorian;
  const std::string zone = keys->Get("org.apache.spark.timeZone").ValueOr("");
  return assume_utc || std::ranges::count(kNamesOfUtc, zone) > 0 ? Calendar::hybrid
                                                                 : Calendar::hybrid_in_other_zone;
}

// A 29 February that only the Julian calendar has becomes 1 March, as it does in Spark.
Nanos in_gregorian(Nanos since_1970, Calendar calendar) {
  if (calendar == Calendar::gregorian || since_1970 >= Nanos{kYear1900} * kDay) return since_1970;
  if (calendar == Calendar::hybrid_in_other_zone) throw Refusal{.tag = Tag::old_timestamp};
  const Nanos day = floor_of(since_1970, kDay);
  if (day >= kFirstGregorianDay) return since_1970;
  const Nanos year_from_march = floor_of((4 * (day - kJulianMarchOfYear0)) + 3, 1461);
  const Nanos drift = 2 - floor_of(year_from_march, 100) + floor_of(year_from_march, 400);
  return since_1970 + (drift * kDay);
}

}  // namespace waybill::parquet_stream
