#pragma once

#include <string_view>

namespace waybill {

// Plan::notes has one of this name for each column of an existing table that the source seemed to
// lack. The daemon needs them to tell whether a key that appears late may be left out.
inline constexpr std::string_view kUnfedColumnNote = "unfed_column";

// Among a declaration's notes: the column is read as text, but some of its values are bytes.
inline constexpr std::string_view kSomeBytesNote = "some bytes";

}  // namespace waybill
