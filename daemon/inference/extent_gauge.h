#pragma once

#include <array>
#include <string_view>

#include "common/model/input.h"
#include "common/values/numbers.h"

namespace waybill {

// Finds a column's Extent.
class ExtentGauge {
 public:
  void take_amounts() { amounts_ = true; }
  void observe_length(std::string_view text);
  void observe_digits(std::string_view text);

  Extent extent(DecimalMark mark) const;

 private:
  bool amounts_ = false;
  Extent lengths_;
  std::array<Extent, 2> numbers_{};  // With the point, and with the comma.
  Decimal decimal_;
};

}  // namespace waybill
