#pragma once

#include <string>

#include "common/model/value_rule.h"
#include "common/values/misfit.h"

namespace waybill::test {

inline ValueRule declared_rule(Kind kind) {
  return {.type = {.kind = kind}, .spelling = {.decimal_mark = DecimalMark::point}};
}

inline ValueRule inferred_rule(Kind kind) {
  ValueRule rule = declared_rule(kind);
  rule.inferred = true;
  return rule;
}

// So that a test can expect a value or a misfit in the same way.
inline std::string refused(Misfit misfit) {
  return "misfit " + std::to_string(static_cast<int>(misfit));
}

}  // namespace waybill::test
