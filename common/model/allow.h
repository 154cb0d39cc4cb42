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
inline constexpr Word masks = "masks";
inline constexpr Word old_timestamps = "old-timestamps";
inline constexpr Word raw_parts = "raw-parts";
inline constexpr Word stream = "stream";

// About what becomes of the table.
inline constexpr Word hex = "hex";
inline constexpr Word lost_digits = "lost-digits";
inline constexpr Word missing_columns = "missing-columns";
inline constexpr Word repeat = "repeat";
inline constexpr Word sequence = "sequence";
inline constexpr Word shared_keys = "shared-keys";
inline constexpr Word shrink = "shrink";
inline constexpr Word triggers = "triggers";

inline constexpr std::array kWords{
    masks,       old_timestamps,  raw_parts, header,   header_again, total,  units,    hex,
    lost_digits, missing_columns, repeat,    sequence, shared_keys,  shrink, triggers, stream,
};

}  // namespace waybill::allow

namespace waybill {

inline bool allows(const InputOptions& input, allow::Word word) {
  return std::ranges::find(input.allowed, word) != input.allowed.end();
}

}  // namespace waybill
