#pragma once

#include <cstdint>
#include <string>

#include "worker/target/columns.h"

namespace waybill::postgres {

// The built-in types' oids, which never change.
namespace oids {
inline constexpr uint32_t kBool = 16;
inline constexpr uint32_t kBytea = 17;
inline constexpr uint32_t kChar = 18;
inline constexpr uint32_t kName = 19;
inline constexpr uint32_t kInt8 = 20;
inline constexpr uint32_t kInt2 = 21;
inline constexpr uint32_t kInt4 = 23;
inline constexpr uint32_t kText = 25;
inline constexpr uint32_t kFloat4 = 700;
inline constexpr uint32_t kFloat8 = 701;
inline constexpr uint32_t kMoney = 790;
inline constexpr uint32_t kBpchar = 1042;
inline constexpr uint32_t kVarchar = 1043;
inline constexpr uint32_t kDate = 1082;
inline constexpr uint32_t kTime = 1083;
inline constexpr uint32_t kTimestamp = 1114;
inline constexpr uint32_t kTimestampTz = 1184;
inline constexpr uint32_t kInterval = 1186;
inline constexpr uint32_t kTimeTz = 1266;
inline constexpr uint32_t kNumeric = 1700;
inline constexpr uint32_t kUuid = 2950;
inline constexpr uint32_t kJsonb = 3802;
}  // namespace oids

inline constexpr int32_t kModifierBias = 4;  // Added to the modifiers of strings and of numeric.

// Column::storage. All but the first are staged as text and converted at publication.
enum class Storage : uint8_t {
  encoded,
  string,     // Such as char(n): an empty string stays one.
  converted,  // Such as jsonb: an empty string is NULL.
};

inline Storage storage_of(const Column& column) { return static_cast<Storage>(column.storage); }

inline constexpr uint32_t kRowBytes = 2;     // Binary COPY starts a row with its count of fields,
inline constexpr uint32_t kLengthBytes = 4;  // and a field with its length.

// A type as the catalog has it. All but `declared` is of the base type, if that is a domain.
struct CatalogType {
  std::string declared;
  uint32_t oid = 0;
  int32_t modifier = -1;
  std::string unmodified;  // Its name without a modifier.
  bool is_string = false;
};

TargetType target_type(const CatalogType& type);
TargetType inferred_type(const SourceColumn& column);
// A time keeps six digits of a second at most, so a value with more is refused or rounded.
TargetType holding_type(const ValueType& type);

// Whether ALTER TABLE can give a column of this type, if it is no domain, a wider one of its kind.
bool can_widen(uint32_t oid);

// The TYPE of --type in PostgreSQL's words, where Waybill's differ.
std::string native_type_name(const std::string& name);

}  // namespace waybill::postgres
