#pragma once

#include <cstdint>

#include "common/model/value_rule.h"

// What waybill-parquet writes to the daemon: its columns, runs of rows, and the end or an error.
// Each message is a Head and its body. That program links nothing of ours, hence plain structs.
namespace waybill::parquet_stream {

inline constexpr uint32_t kVersion = 1;

enum class Tag : uint32_t {
  column,  // A ColumnHead, the name, and the type as Arrow spells it.
  begin,   // No body. Every column has been described.
  rows,    // A RowsHead, each row's size, each row's Cells, then the text of one row after another.
  end,     // No body.
  malformed,  // This and the next two have a message as their body.
  unsupported,
  too_long,
};

struct Head {
  Tag tag;
  uint32_t bytes;
};

struct ColumnHead {
  ValueType type;
  uint32_t name_bytes;
  uint32_t not_null;
};

struct RowsHead {
  uint64_t rows;
  uint64_t rows_in_file;
};

// A run of rows is sent once its text and cells pass this size.
inline constexpr uint32_t kRunBytes = 256 * 1024;

}  // namespace waybill::parquet_stream
