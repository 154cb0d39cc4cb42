#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "worker/target/columns.h"

// A table's note of how Waybill made its columns. For each it has a word
//
//   NAME:HEADER:FLAGS
//
// of two short hashes, so that it shows no name, and the letters i, u, a and d for `inferred`,
// `unseen`, `alike` and `decimal`, before the digit of `sign`. A plan that changes the note carries
// the new one under the same name.
namespace waybill {

inline constexpr const char* kOriginsNote = "columns";

// 16 hexadecimal digits.
std::string short_hash(std::string_view text);

// As ColumnOrigin::header has them. Equal headers differ by their order.
std::vector<std::string> header_hashes(const std::vector<std::string>& headers);

void recall_origins(const std::string& text, std::vector<TableColumn>& columns);
std::string spell_origins(const std::vector<TableColumn>& columns);

}  // namespace waybill
