#include "worker/parquet/types.h"

namespace waybill::parquet_stream {

std::optional<ValueType> value_type(const arrow::DataType& type, const Meaning& meaning) {
  const auto timed = [](Kind kind, arrow::TimeUnit::type unit) {
    return ValueType{.kind = kind, .fraction_digits = 3U * unit};
  };
  if (meaning.is_enum || meaning.is_interval) return ValueType{};
  if (is_extension(type, "arrow.uuid")) return ValueType{Kind::uuid};
  if (is_extension(type, "arrow.json")) return ValueType{Kind::json};
  switch (type.id()) {
    case Id::NA:
    case Id::DURATION:
    case Id::STRING:
    case Id::LARGE_STRING:
    case Id::STRING_VIEW: return ValueType{};
    case Id::BINARY:
    case Id::LARGE_BINARY:
    case Id::BINARY_VIEW:
    case Id::FIXED_SIZE_BINARY: return ValueType{Kind::bytes};
    case Id::BOOL: return ValueType{Kind::boolean};
    case Id::INT8:
    case Id::UINT8:
    case Id::INT16: return ValueType{Kind::integer, 16};
    case Id::UINT16:
    case Id::INT32: return ValueType{Kind::integer, 32};
    case Id::UINT32:
    case Id::INT64: return ValueType{Kind::integer, 64};
    case Id::UINT64: return ValueType{.kind = Kind::decimal, .precision = 20};
    case Id::HALF_FLOAT:
    case Id::FLOAT: return ValueType{Kind::real, 32};
    case Id::DOUBLE: return ValueType{Kind::real, 64};
    case Id::DECIMAL32:
    case Id::DECIMAL64:
    case Id::DECIMAL128:
    case Id::DECIMAL256:
      return ValueType{.kind = Kind::decimal,
                       .precision = static_cast<uint32_t>(as<arrow::DecimalType>(type).precision()),
                       .scale = as<arrow::DecimalType>(type).scale()};
    case Id::DATE32: return ValueType{Kind::date};
    case Id::TIME32:
    case Id::TIME64: return timed(Kind::time, as<arrow::TimeType>(type).unit());
    case Id::TIMESTAMP: {
      const auto& stamp = as<arrow::TimestampType>(type);
      return timed(stamp.timezone().empty() ? Kind::timestamp : Kind::timestamp_tz, stamp.unit());
    }
    case Id::DICTIONARY: return value_type(*as<arrow::DictionaryType>(type).value_type(), meaning);
    case Id::EXTENSION: return value_type(*as<arrow::ExtensionType>(type).storage_type(), meaning);
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::LIST_VIEW:
    case Id::LARGE_LIST_VIEW:
    case Id::FIXED_SIZE_LIST:
    case Id::MAP:
    case Id::STRUCT:
      for (int field = 0; field < type.num_fields(); ++field) {
        if (!value_type(*type.field(field)->type(), meaning.parts.at(field))) return std::nullopt;
      }
      return ValueType{Kind::json};
    default: return std::nullopt;
  }
}

}  // namespace waybill::parquet_stream
