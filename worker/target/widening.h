#pragma once

#include <optional>

#include "common/model/input.h"

namespace waybill {

// The narrowest type of the same family that holds both every value of `type` and those of
// `source`, or nothing if `type` will do or no such type would help. Numbers never become text.
std::optional<ValueType> widen(const ValueType& type, const SourceColumn& source);

}  // namespace waybill
