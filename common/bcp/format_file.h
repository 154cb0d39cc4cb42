#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/bcp/field.h"

namespace waybill::bcp {

// What a format file says of one field of the data file.
struct FileField {
  Field field;
  std::string name;
  uint32_t position = 0;  // Of its column, from 1. 0 skips the field.
  // The column's type. It is another than the field's if that is text that spells the value, and
  // nothing if the file does not say what such text spells.
  std::optional<Type> column;
  bool not_null = false;
  std::string collation;
  bool open_decimal = false;  // Only its values say what precision and scale it has.
  std::string unsupported;    // The name of its type, if Waybill can skip that but not read it.

  // Text that runs to its terminator, in which nothing is NULL and a lone NUL is the empty string.
  bool delimited() const {
    return field.prefix == 0 && fixed_bytes(field.type) == 0 && !is_binary(field.type.base);
  }
};

// Reads a plain or an XML format file, in UTF-8 or marked UTF-16LE. The fields are in the data
// file's order, and RowCutter takes them. Throws `malformed_bcp` or `unsupported_type`.
std::vector<FileField> parse_format_file(std::string_view content);

// A plain format file, of each one's field, name and collation. Columns are in the same order.
std::string write_format_file(const std::vector<FileField>& fields);

std::vector<Field> fields_of(const std::vector<FileField>& fields);

}  // namespace waybill::bcp
