#include "worker/target/widening.h"

#include <algorithm>

#include "common/model/allow.h"

namespace waybill {
namespace {

uint32_t digits_of_integer(uint32_t bits) {
  if (bits <= 16) return 5;
  return bits <= 32 ? 10 : 19;
}

std::optional<ValueType> decimal_holding(int64_t whole_digits, int64_t scale,
                                         const Extent& extent) {
  if (extent.whole_digits <= std::max<int64_t>(whole_digits, 0) &&
      extent.scale <= std::max<int64_t>(scale, 0)) {
    return std::nullopt;
  }
  scale = std::max<int64_t>(scale, extent.scale);
  whole_digits = std::max<int64_t>(whole_digits, extent.whole_digits);
  return ValueType{.kind = Kind::decimal,
                   .precision = static_cast<uint32_t>(whole_digits + scale),
                   .scale = static_cast<int32_t>(scale)};
}

// Whether a column of inferred numbers would not give these back as they are written.
bool loses_digits(const TableColumn& column, const SourceColumn& source) {
  const Kind kind = column.type.value.kind;
  if (kind == Kind::real && !source.fits_double && source.rule.type.kind != Kind::text) return true;
  return source.extent.has_code && (kind == Kind::real || kind == Kind::decimal ||
                                    (kind == Kind::integer && column.can_widen));
}

}  // namespace

Refit refit_column(const TableColumn& column, SourceColumn source, const LoadRequest& request,
                   const TypeSystem& types) {
  const TargetType& type = column.type;
  const bool asked = request.table.widen_columns;
  const bool inferred = column.origin.inferred;
  if (!asked && !(inferred && request.follow)) return {type};
  if (request.follow && column.origin.unseen && type.value.kind == Kind::text &&
      source.rule.type.kind != Kind::text) {
    return {types.inferred(source), Alteration::retype};
  }
  if (asked && inferred && !allows(request.input, allow::lost_digits) &&
      loses_digits(column, source)) {
    return {types.holding({Kind::text}), Alteration::retype};
  }
  if (Extent& extent = source.extent; column.character_bytes > 1) {
    extent.characters = std::min(extent.bytes, extent.characters * column.character_bytes);
  }
  std::optional<ValueType> wider = widen(type.value, source, type.size.measure);
  if (!wider || !column.can_widen) return {type};
  // As if all the values had been there from the start.
  if (inferred && !types.widened && wider->kind == Kind::decimal) wider = {Kind::decimal};
  TargetType widened = types.widened ? types.widened(type, *wider) : types.holding(*wider);
  if (widened.declared == type.declared) return {type};
  return {std::move(widened), Alteration::widen};
}

std::optional<ValueType> widen(const ValueType& type, const SourceColumn& source, Measure measure) {
  const Extent& extent = source.extent;
  ValueType wider = type;
  switch (type.kind) {
    case Kind::text:
    case Kind::bytes:
      wider.length =
          type.kind == Kind::text ? extent.characters : (std::max(extent.characters, 2U) / 2) - 1;
      if (measure == Measure::utf16_units)
        wider.length = std::max(wider.length, extent.utf16_units);
      if (type.length == 0 || wider.length <= type.length) return std::nullopt;
      return wider;
    case Kind::integer:
      if (extent.integer_bits <= type.bits) return std::nullopt;
      wider.bits = extent.integer_bits;
      if (wider.bits <= 64) return wider;
      return decimal_holding(digits_of_integer(type.bits), 0, extent)
          .value_or(ValueType{.kind = Kind::decimal, .precision = digits_of_integer(64)});
    case Kind::decimal:
      if (type.precision == 0) return std::nullopt;
      return decimal_holding(int64_t{type.precision} - type.scale, type.scale, extent);
    case Kind::date:
      if (source.rule.type.kind != Kind::timestamp) return std::nullopt;
      return ValueType{.kind = Kind::timestamp,
                       .fraction_digits = std::max(extent.fraction_digits, 6U)};
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamp_tz:
      wider.fraction_digits = std::min(extent.fraction_digits, 9U);
      if (wider.fraction_digits <= type.fraction_digits) return std::nullopt;
      return wider;
    default: return std::nullopt;
  }
}

}  // namespace waybill
