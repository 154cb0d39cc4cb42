#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/bcp/format_file.h"

// What the two kinds of format file share.
namespace waybill::bcp {

// One field as it was written, before its type is worked out.
struct FormatEntry {
  std::string place;        // For messages, such as "line 3".
  std::string stored_as;    // Such as SQLINT. Empty if the file does not say.
  std::string column_type;  // The same for the column, which only XML has.
  uint32_t prefix = 0;
  uint32_t length = 0;     // In bytes; 0 is no limit.
  std::string terminator;  // With its escapes.
  uint32_t position = 0;
  std::string name;
  std::string collation;
  uint32_t column_length = 0;
  std::optional<uint32_t> precision;
  std::optional<uint32_t> scale;
  bool not_null = false;
};

std::vector<FormatEntry> read_plain_entries(std::string_view content);
std::vector<FormatEntry> read_xml_entries(std::string_view content);

// Throws `malformed_bcp`.
[[noreturn]] void refuse_format(std::string_view place, std::string_view why);

// Throws unless `text` is a whole number. `what` says of what.
uint32_t read_format_number(std::string_view text, std::string_view place, std::string_view what);

}  // namespace waybill::bcp
