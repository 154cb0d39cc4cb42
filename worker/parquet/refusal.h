#pragma once

#include <arrow/result.h>

#include <string>

#include "common/parquet/row_stream.h"

namespace waybill::parquet_stream {

// Thrown to end the stream with this message. One about a row is given the row's number on its way.
struct Refusal {
  Tag tag;
  std::string message;
};

inline void check(const arrow::Status& status) {
  if (status.ok()) return;
  if (status.IsOutOfMemory()) throw Refusal{.tag = Tag::too_much_memory};
  throw Refusal{.tag = status.IsNotImplemented() ? Tag::unsupported : Tag::malformed,
                .message = status.message()};
}

template <class Value>
Value take(arrow::Result<Value> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace waybill::parquet_stream
