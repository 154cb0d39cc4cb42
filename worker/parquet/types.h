#pragma once

#include <arrow/extension_type.h>

#include <optional>
#include <string_view>
#include <vector>

#include "common/model/value_rule.h"
#include "worker/parquet/calendar.h"

// Arrow's types as Waybill's.
namespace waybill::parquet_stream {

using Id = arrow::Type;

template <class Derived, class Base>
const Derived& as(const Base& base) {
  return static_cast<const Derived&>(base);
}

inline bool is_extension(const arrow::DataType& type, std::string_view name) {
  return type.id() == Id::EXTENSION && as<arrow::ExtensionType>(type).extension_name() == name;
}

// What a file says of a column, or of a part of one, that Arrow's type does not.
struct Meaning {
  bool is_enum = false;
  bool is_interval = false;
  Calendar calendar = Calendar::gregorian;
  std::vector<Meaning> parts;  // One for each field of a nested type.
};

// Nothing if Waybill cannot read values of this type. Nested ones are JSON.
std::optional<ValueType> value_type(const arrow::DataType& type, const Meaning& meaning);

}  // namespace waybill::parquet_stream
