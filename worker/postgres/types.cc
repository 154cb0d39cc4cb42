#include "worker/postgres/types.h"

#include <optional>

#include "common/text/names.h"
#include "worker/postgres/numeric.h"

namespace waybill::postgres {
namespace {

// The built-in types' oids, which never change.
constexpr uint32_t kBool = 16;
constexpr uint32_t kChar = 18;
constexpr uint32_t kName = 19;
constexpr uint32_t kInt8 = 20;
constexpr uint32_t kInt2 = 21;
constexpr uint32_t kInt4 = 23;
constexpr uint32_t kText = 25;
constexpr uint32_t kFloat4 = 700;
constexpr uint32_t kFloat8 = 701;
constexpr uint32_t kBpchar = 1042;
constexpr uint32_t kVarchar = 1043;
constexpr uint32_t kDate = 1082;
constexpr uint32_t kTime = 1083;
constexpr uint32_t kTimestamp = 1114;
constexpr uint32_t kTimestampTz = 1184;
constexpr uint32_t kInterval = 1186;
constexpr uint32_t kTimeTz = 1266;
constexpr uint32_t kNumeric = 1700;
constexpr uint32_t kUuid = 2950;

constexpr int32_t kModifierBias = 4;  // Added to the modifiers of strings and of numeric.
constexpr uint32_t kMaxFractionDigits = 6;

ValueType text_type(int32_t modifier) {
  return {.length = modifier < 0 ? 0 : static_cast<uint32_t>(modifier - kModifierBias)};
}

ValueType numeric_type(int32_t modifier) {
  if (modifier < 0) return {.kind = Kind::decimal};
  const int32_t packed = modifier - kModifierBias;
  return {.kind = Kind::decimal,
          .precision = static_cast<uint32_t>(packed >> 16),
          .scale = ((packed & 0x7ff) ^ 0x400) - 0x400};  // Eleven bits, signed.
}

ValueType clock_type(Kind kind, int32_t modifier) {
  return {.kind = kind,
          .fraction_digits = modifier < 0 ? kMaxFractionDigits : static_cast<uint32_t>(modifier)};
}

std::optional<ValueType> encoded_as(uint32_t oid, int32_t modifier) {
  switch (oid) {
    case kBool: return ValueType{.kind = Kind::boolean};
    case kInt2: return ValueType{.kind = Kind::integer, .bits = 16};
    case kInt4: return ValueType{.kind = Kind::integer, .bits = 32};
    case kInt8: return ValueType{.kind = Kind::integer};
    case kNumeric: return numeric_type(modifier);
    case kFloat4: return ValueType{.kind = Kind::real, .bits = 32};
    case kFloat8: return ValueType{.kind = Kind::real};
    case kDate: return ValueType{.kind = Kind::date};
    case kTime: return clock_type(Kind::time, modifier);
    case kTimestamp: return clock_type(Kind::timestamp, modifier);
    case kTimestampTz: return clock_type(Kind::timestamp_tz, modifier);
    case kUuid: return ValueType{.kind = Kind::uuid};
    case kText:
    case kVarchar: return text_type(modifier);
    default: return std::nullopt;
  }
}

SizeRule size_rule(const ValueType& type) {
  const auto fixed = [](uint32_t bytes) { return SizeRule{kLengthBytes, kLengthBytes + bytes}; };
  switch (type.kind) {
    case Kind::text: break;
    case Kind::boolean: return fixed(1);
    case Kind::integer:
    case Kind::real: return fixed(type.bits / 8);
    case Kind::decimal: return kNumericSize;
    case Kind::date: return fixed(4);
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamp_tz: return fixed(8);
    case Kind::uuid: return fixed(16);
  }
  return {.null = kLengthBytes, .fixed = kLengthBytes, .unit = 1};
}

Storage text_storage(const CatalogType& type) {
  if (type.oid == kName || type.oid == kChar) return Storage::clipped;
  if (type.is_string) return Storage::string;
  if (type.modifier < 0) return Storage::converted;
  switch (type.element != 0 ? type.element : type.oid) {
    case kNumeric:
    case kTime:
    case kTimeTz:
    case kTimestamp:
    case kTimestampTz:
    case kInterval: return Storage::rounded;
    default: return Storage::converted;
  }
}

CatalogType built_in(Kind kind) {
  switch (kind) {
    case Kind::text: break;
    case Kind::boolean: return {"boolean", kBool};
    case Kind::integer: return {"bigint", kInt8};
    case Kind::decimal: return {"numeric", kNumeric};
    case Kind::real: return {"double precision", kFloat8};
    case Kind::date: return {"date", kDate};
    case Kind::time: return {"time without time zone", kTime};
    case Kind::timestamp: return {"timestamp without time zone", kTimestamp};
    case Kind::timestamp_tz: return {"timestamp with time zone", kTimestampTz};
    case Kind::uuid: return {"uuid", kUuid};
  }
  return {"text", kText};
}

}  // namespace

TargetType target_type(const CatalogType& type) {
  if (const auto value = encoded_as(type.oid, type.modifier)) {
    return {.declared = type.declared,
            .value = *value,
            .size = size_rule(*value),
            .stage_type = type.declared};
  }
  const ValueType text = text_type(type.oid == kBpchar ? type.modifier : -1);
  return {.declared = type.declared,
          .value = text,
          .storage = static_cast<uint32_t>(text_storage(type)),
          .size = size_rule(text),
          .stage_type = "text",
          .cast = type.unmodified};
}

TargetType inferred_type(const SourceColumn& column) {
  const ValueType& type = column.rule.type;
  const bool has_clock =
      type.kind == Kind::time || type.kind == Kind::timestamp || type.kind == Kind::timestamp_tz;
  const bool too_fine = has_clock && type.fraction_digits > kMaxFractionDigits;
  return target_type(built_in(too_fine ? Kind::text : type.kind));
}

std::string native_type_name(const std::string& name) {
  // Folding drops brackets, and an array is nothing that Waybill has a word for.
  const std::string folded = name.find('[') == std::string::npos ? fold_name(name) : name;
  if (folded == "double") return "double precision";
  if (folded == "timestamp_with_zone") return "timestamp with time zone";
  return name;
}

}  // namespace waybill::postgres
