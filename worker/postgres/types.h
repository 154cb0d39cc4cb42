#pragma once

#include <cstdint>
#include <string>

#include "worker/target/columns.h"

namespace waybill::postgres {

// Column::storage. All but the first are staged as text and converted at publication.
enum class Storage : uint8_t {
  encoded,
  string,     // Such as char(n): an empty string stays one.
  clipped,    // A string type that cuts without a word, so publication checks that it did not.
  converted,  // Such as jsonb: an empty string is NULL.
  rounded,    // Converted, by a type modifier that rounds, so publication checks that it did not.
};

inline Storage storage_of(const Column& column) { return static_cast<Storage>(column.storage); }

inline constexpr uint32_t kRowBytes = 2;     // Binary COPY starts a row with its count of fields,
inline constexpr uint32_t kLengthBytes = 4;  // and a field with its length.

// A type as the catalog has it. All but `declared` is of the base type, if that is a domain.
struct CatalogType {
  std::string declared;
  uint32_t oid = 0;
  int32_t modifier = -1;
  uint32_t element = 0;    // Of an array.
  std::string unmodified;  // Its name without a modifier.
  bool is_string = false;
};

TargetType target_type(const CatalogType& type);
TargetType inferred_type(const SourceColumn& column);

// The TYPE of --type in PostgreSQL's words, where Waybill's differ.
std::string native_type_name(const std::string& name);

}  // namespace waybill::postgres
