#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/model/plan.h"
#include "common/rows/frame.h"
#include "common/values/numbers.h"
#include "common/values/times.h"

namespace waybill {

// For a target with a type whose steps are not decimal: true if the column would change this
// timestamp, which has no more decimals than its rule allows.
using RoundsFurther = bool (*)(const Column& column, const Timestamp& value);

// Counts the values that --round changes: those that their column would otherwise refuse as too
// precise. It is a pass of its own, so that no target's encoder pays for it or knows of it.
class RoundingCounter {
 public:
  explicit RoundingCounter(const Encoding& encoding, RoundsFurther further = nullptr);

  bool active() const { return !lanes_.empty(); }

  // For a row that the encoder accepts.
  uint64_t count(const Row& row);

 private:
  struct Lane {
    size_t index = 0;
    Column exact;
  };

  bool changes(const Column& exact, std::string_view text);

  RoundsFurther further_;
  std::vector<Lane> lanes_;
  Decimal decimal_;
};

uint64_t count_rounded(const Encoding& encoding, FrameReader frame,
                       RoundsFurther further = nullptr);

}  // namespace waybill
