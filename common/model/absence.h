#pragma once

#include <algorithm>
#include <string_view>

#include "common/model/plan.h"

// In a merge, a value that a row does not mention differs from NULL. Where rows may leave values
// out, the source gets a last column that is staged and audited like any other but never published:
// the *absences*. It has a 1 for each other column that the row lacks and a 0 for each that it has,
// or is NULL if the row has them all.
namespace waybill {

// It is no UTF-8, so no source has it.
inline constexpr std::string_view kAbsencesHeader = "\xFF";
inline constexpr std::string_view kAbsencesColumn = "_waybill_absences";

inline bool ends_in_absences(const Encoding& encoding) {
  return !encoding.columns.empty() && encoding.columns.back().name == kAbsencesColumn;
}

// Whether the stage has that column, which the plan itself may have been rid of.
inline bool stages_absences(const Plan& plan) {
  return std::ranges::count(plan.notes, kAbsencesColumn, &Setting::name) > 0;
}

// The plan with only the columns that go into the table.
inline Plan without_absences(Plan plan) {
  if (!ends_in_absences(plan.encoding)) return plan;
  plan.encoding.columns.pop_back();
  plan.routes.pop_back();
  return plan;
}

}  // namespace waybill
