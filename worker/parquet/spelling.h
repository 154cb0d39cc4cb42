#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>

#include "common/model/value_rule.h"

// Arrow's values as the text of a typed source (daemon/source/row_source.h).
namespace waybill::parquet_stream {

// Nothing if Waybill cannot read values of this type. Nested ones are JSON.
std::optional<ValueType> value_type(const arrow::DataType& type);

// Some of a column's values.
struct Values {
  const arrow::Array* array;
  // An INT96 has more range and digits than any of Arrow's units. So a column that holds one is
  // read in seconds, and again in nanoseconds, which overflow but keep the fraction.
  const arrow::Array* in_nanos = nullptr;
};

// Returns false for NULL.
bool append_value(Values values, int64_t index, std::string& out);

}  // namespace waybill::parquet_stream
