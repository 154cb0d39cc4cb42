#include "worker/postgres/types.h"

#include <fmt/core.h>

#include <optional>

#include "common/text/names.h"
#include "worker/postgres/numeric.h"

namespace waybill::postgres {
namespace {

constexpr uint32_t kMaxVarcharLength = 10'485'760;
constexpr uint32_t kMaxNumericPrecision = 1000;

SizeRule size_rule(const ValueType& type) {
  const auto fixed = [](uint32_t bytes) { return SizeRule{kLengthBytes, kLengthBytes + bytes}; };
  switch (type.kind) {
    case Kind::text:
    case Kind::json: break;
    // Half of the text, less the half of its prefix.
    case Kind::bytes:
      return {.null = kLengthBytes, .fixed = kLengthBytes - 1, .unit = 1, .shift = 1};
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

CatalogType built_in(Kind kind) {
  switch (kind) {
    case Kind::text: break;
    case Kind::boolean: return {"boolean", oids::kBool};
    case Kind::integer: return {"bigint", oids::kInt8};
    case Kind::decimal: return {"numeric", oids::kNumeric};
    case Kind::real: return {"double precision", oids::kFloat8};
    case Kind::date: return {"date", oids::kDate};
    case Kind::time: return {"time without time zone", oids::kTime};
    case Kind::timestamp: return {"timestamp without time zone", oids::kTimestamp};
    case Kind::timestamp_tz: return {"timestamp with time zone", oids::kTimestampTz};
    case Kind::uuid: return {"uuid", oids::kUuid};
    case Kind::bytes: return {"bytea", oids::kBytea};
    case Kind::json: return {.declared = "jsonb", .oid = oids::kJsonb, .unmodified = "jsonb"};
  }
  return {"text", oids::kText};
}

bool has_clock(Kind kind) {
  return kind == Kind::time || kind == Kind::timestamp || kind == Kind::timestamp_tz;
}

// Declared as format_type() would print it.
CatalogType narrowest(const ValueType& type) {
  if (type.kind == Kind::integer && type.bits == 16) return {"smallint", oids::kInt2};
  if (type.kind == Kind::integer && type.bits == 32) return {"integer", oids::kInt4};
  if (type.kind == Kind::real && type.bits == 32) return {"real", oids::kFloat4};
  if (type.kind == Kind::text && type.length != 0 && type.length <= kMaxVarcharLength) {
    return {fmt::format("character varying({})", type.length), oids::kVarchar,
            static_cast<int32_t>(type.length) + kModifierBias};
  }
  // Only from PostgreSQL 15 on may a scale lie outside the precision.
  if (type.kind == Kind::decimal && type.precision != 0 && type.precision <= kMaxNumericPrecision &&
      type.scale >= 0 && type.scale <= static_cast<int32_t>(type.precision)) {
    return {fmt::format("numeric({},{})", type.precision, type.scale), oids::kNumeric,
            static_cast<int32_t>(type.precision << 16) + type.scale + kModifierBias};
  }
  CatalogType found = built_in(type.kind);
  if (has_clock(type.kind) && type.fraction_digits < kMaxFractionDigits) {
    found.declared.insert(found.declared.find(' '), fmt::format("({})", type.fraction_digits));
    found.modifier = static_cast<int32_t>(type.fraction_digits);
  }
  return found;
}

}  // namespace

std::optional<ValueType> encoded_as(uint32_t oid, int32_t modifier) {
  switch (oid) {
    case oids::kBool: return ValueType{.kind = Kind::boolean};
    case oids::kInt2: return ValueType{.kind = Kind::integer, .bits = 16};
    case oids::kInt4: return ValueType{.kind = Kind::integer, .bits = 32};
    case oids::kInt8: return ValueType{.kind = Kind::integer};
    case oids::kNumeric: return numeric_type(modifier);
    case oids::kFloat4: return ValueType{.kind = Kind::real, .bits = 32};
    case oids::kFloat8: return ValueType{.kind = Kind::real};
    case oids::kDate: return ValueType{.kind = Kind::date};
    case oids::kTime: return clock_type(Kind::time, modifier);
    case oids::kTimestamp: return clock_type(Kind::timestamp, modifier);
    case oids::kTimestampTz: return clock_type(Kind::timestamp_tz, modifier);
    case oids::kUuid: return ValueType{.kind = Kind::uuid};
    case oids::kBytea: return ValueType{.kind = Kind::bytes};
    case oids::kText:
    case oids::kVarchar: return text_type(modifier);
    default: return std::nullopt;
  }
}

TargetType target_type(const CatalogType& type) {
  if (const auto value = encoded_as(type.oid, type.modifier)) {
    return {.declared = type.declared,
            .value = *value,
            .size = size_rule(*value),
            .stage_type = type.declared};
  }
  if (type.oid == oids::kMoney) {
    const ValueType value = money_type(type.money_scale);
    return {.declared = type.declared,
            .value = value,
            .storage = static_cast<uint32_t>(Storage::money),
            .size = kNumericSize,
            .stage_type = narrowest(value).declared,
            .cast = type.unmodified};
  }
  ValueType text = text_type(type.oid == oids::kBpchar ? type.modifier : -1);
  if (type.oid == oids::kJson || type.oid == oids::kJsonb) text.kind = Kind::json;
  return {.declared = type.declared,
          .value = text,
          .storage = static_cast<uint32_t>(
              type.is_string || type.oid == oids::kChar ? Storage::string : Storage::converted),
          .size = size_rule(text),
          .stage_type = "text",
          .cast = type.unmodified};
}

TargetType inferred_type(const SourceColumn& column) {
  const ValueType& type = column.rule.type;
  const bool too_fine = has_clock(type.kind) && type.fraction_digits > kMaxFractionDigits;
  return target_type(built_in(too_fine ? Kind::text : type.kind));
}

TargetType holding_type(const ValueType& type) { return target_type(narrowest(type)); }

bool can_widen(uint32_t oid) { return encoded_as(oid, -1).has_value(); }

std::string native_type_name(const std::string& name) {
  // Folding drops brackets, and an array is nothing that Waybill has a word for.
  const std::string folded = name.find('[') == std::string::npos ? fold_name(name) : name;
  if (folded == "bytes") return "bytea";
  if (folded == "double") return "double precision";
  if (folded == "timestamp_with_zone") return "timestamp with time zone";
  return name;
}

}  // namespace waybill::postgres
