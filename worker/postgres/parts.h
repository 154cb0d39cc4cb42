#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/plan.h"
#include "worker/postgres/charset.h"

// A column that is staged as text has `parts`, if Waybill knows its type. The encoder then reads
// each value as it reads a plain column's, and stages it as the server prints it. So a bad value is
// refused with its row, and no setting of the role changes what a good one means.
namespace waybill::postgres {

// TypePart::form. Journalled with plans: add at the end.
enum class Form : uint8_t {
  other,  // Left to the server.
  plain,  // A type that Waybill encodes.
  label,  // One of its words.
  json,
  jsonb,
  money,  // Its one word is the decimal mark of the server's locale.
  time_with_zone,
  array,
  range,
  multirange,  // Its member is the ranges' own.
  composite,
};

inline Form form_of(const TypePart& part) { return static_cast<Form>(part.form); }

// Whether the staged text may differ from the source's. Its size is then only bounded.
inline bool is_respelled(const Column& column) {
  return !column.parts.empty() && form_of(column.parts.front()) >= Form::money;
}

// For a column that `is_respelled`.
SizeRule respelled_size(const Column& column);

// The text to stage for a value of a column that has parts. Throws Flaw.
std::string read_parts(std::string_view text, const Column& column, const Charset& charset);

}  // namespace waybill::postgres
