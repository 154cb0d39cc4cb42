#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/model/input.h"

namespace waybill {

enum class SourceFormat : uint8_t { csv, json, bcp, parquet };

// What --format calls `name`. Throws `bad_usage` for a name that it does not know.
SourceFormat parse_format(std::string_view name);

// The format of the file or stream `name`: by the flags, else by its extension, else CSV.
SourceFormat format_of(std::string_view name, const InputOptions& options);

// A file's name without its folder, its extension, and any .gz or .zst after that.
std::string stem_of(std::string_view name);

}  // namespace waybill
