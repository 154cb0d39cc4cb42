#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/limits.h"
#include "common/model/plan.h"

namespace waybill::bcp {

using Texts = std::vector<std::optional<std::string>>;

// Of columns such as "int" and "nvarchar(4) NOT NULL".
Plan plan_of_types(const std::vector<std::string>& types);

// What the real framer and the encoder make of some rows.
struct Encoded {
  std::vector<uint64_t> reservations;  // Of each frame.
  std::vector<uint64_t> sizes;         // Of each frame's chunk.
  std::string bytes;
  Digest digest;
};
Encoded encode_rows(const Plan& plan, const std::vector<Texts>& rows, const Limits& limits = {});

std::vector<Texts> decode_rows(const Plan& plan, std::string_view bytes);

}  // namespace waybill::bcp
