#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"

namespace waybill {

// Checks the length, in characters, of valid UTF-8.
Misfit check_text(std::string_view text, const ValueRule& rule);

using Uuid = std::array<uint8_t, 16>;
inline constexpr size_t kUuidBytes = 36;

Misfit read_uuid(std::string_view text, const ValueRule& rule, Uuid& value);

// In lower case, with dashes. Returns the end of what it wrote.
char* write_uuid(const Uuid& value, char* out);

}  // namespace waybill
