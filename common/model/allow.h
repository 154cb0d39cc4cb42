#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "common/model/input.h"

// The words of --allow. Each lets a load through one refusal, whose message names it.
// docs/refusals.md explains each.
namespace waybill::allow {

using Word = std::string_view;

// About what the text means.
inline constexpr Word header = "header";
inline constexpr Word header_again = "header-again";
inline constexpr Word total = "total";
inline constexpr Word units = "units";

// About where the rows come from.
inline constexpr Word stream = "stream";

// About what becomes of the table.
inline constexpr Word repeat = "repeat";

inline constexpr std::array kWords{
    header, header_again, total, units, repeat, stream,
};

}  // namespace waybill::allow

namespace waybill {

inline bool allows(const InputOptions& input, allow::Word word) {
  return std::ranges::find(input.allowed, word) != input.allowed.end();
}

}  // namespace waybill
