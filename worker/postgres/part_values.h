#pragma once

#include <cmath>
#include <string>
#include <string_view>

#include "worker/postgres/parts.h"

namespace waybill::postgres {

struct PartValue {
  std::string text;    // As the server reads it, whatever its settings.
  double order = NAN;  // Among the values of its type, as nearly as is known.
};

// Reads a part that has no members. Throws Flaw.
PartValue read_part_value(std::string_view text, const TypePart& part, const Spelling& spelling,
                          const Charset& charset);

}  // namespace waybill::postgres
