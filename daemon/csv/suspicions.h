#pragma once

#include <string>
#include <string_view>
#include <vector>

// Rows at either end of a table that are read as RFC 4180 says, but may not have been meant so.
// Each could well be right, so it is worth a warning and no more.
namespace waybill {

// Names seldom start with a number or a date, or have decimals. Years after a first name are usual.
bool looks_like_data(const std::vector<std::string>& headers);

// For the first field of the last row.
bool looks_like_total(std::string_view field);

}  // namespace waybill
