#pragma once

#include <optional>

#include "common/model/input.h"
#include "worker/target/columns.h"

namespace waybill {

// The narrowest type of the same family that holds both every value of `type` and those of
// `source`, or nothing if `type` will do or no such type would help. Numbers never become text.
// Text is as long as its characters, unless the column measures it in UTF-16 units.
std::optional<ValueType> widen(const ValueType& type, const SourceColumn& source,
                               Measure measure = Measure::bytes);

struct Refit {
  TargetType type;
  Alteration alteration = Alteration::none;
};

// What an existing column becomes for these values. It changes under --widen-columns and, if its
// type was inferred, under --follow.
Refit refit_column(const TableColumn& column, SourceColumn source, const LoadRequest& request,
                   const TypeSystem& types);

}  // namespace waybill
