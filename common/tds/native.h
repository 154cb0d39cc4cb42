#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "common/bcp/type.h"

// Between db-lib's form of a value and the native format's (common/bcp/type.h). Strings are the
// callers' concern: db-lib sends them as they are, and receives all text as UTF-8.
namespace waybill::tds {

// For any value but a string, in either form.
struct alignas(8) ValueRoom {
  std::array<char, 40> bytes;
};

// db-lib's type for binding a value.
int bound_type(bcp::Base base);
// What a result's column is. All text is nvarchar. Nothing for a sql_variant.
std::optional<bcp::Base> base_of(int type);

// `to_native` may return `value` itself. `from_native` always fills the room, and returns the size.
std::string_view to_native(bcp::Base base, std::string_view value, ValueRoom& room);
size_t from_native(bcp::Base base, std::string_view value, ValueRoom& room);

}  // namespace waybill::tds
