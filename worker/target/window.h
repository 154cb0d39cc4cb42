#pragma once

#include "common/model/plan.h"
#include "common/rows/row.h"
#include "common/values/times.h"

namespace waybill {

// Sets the encoding's window from --from and --to. Throws `unsuitable_table` unless that column
// holds dates or timestamps. In SQLite, where any text may be one, it then holds instants.
void plan_window(Plan& plan, const LoadRequest& request, uint32_t column);

// Keeps rows outside an encoding's window out of its stage.
class WindowCheck {
 public:
  explicit WindowCheck(const Encoding& encoding);

  // Throws `row_outside_window`. A value that does not fit its column is left to the encoder.
  void check(const Row& row) const;

 private:
  [[noreturn]] void refuse(const Row& row, std::string_view why) const;

  const Encoding& encoding_;
  const Window& window_;
  const Column& column_;
  ValueRule rule_;
  Timestamp from_;
  Timestamp to_;
};

}  // namespace waybill
