#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waybill {

// In lower case, with each run of spaces and punctuation as one `_` and none at either end.
// Letters of any script stay. Two names match if they fold alike.
std::string fold_name(std::string_view name);

// Names for a new table's columns: folded unless `keep_names`, at most `max_bytes` long, and unique
// even where case is ignored. Each blank, repeated or overlong one adds a warning.
std::vector<std::string> name_columns(const std::vector<std::string>& headers, bool keep_names,
                                      size_t max_bytes, std::vector<std::string>& warnings);

// The column that a flag names: by its header as typed, or else by the name that a new column
// would get.
std::optional<size_t> find_header(std::string_view name, const std::vector<std::string>& headers);

// ` Did you mean "x"?` for the candidate closest to `name`, or nothing if none is close.
std::string suggest(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace waybill
