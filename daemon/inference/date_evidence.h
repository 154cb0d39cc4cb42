#pragma once

#include <string_view>

#include "common/model/value_rule.h"

namespace waybill {

// What one column's values are if they are read as dates and timestamps in one order.
class DateEvidence {
 public:
  explicit DateEvidence(DateOrder order);

  // Only while the column is `readable`.
  void observe(std::string_view text);

  // The narrowest kind that holds every value, or text.
  Kind kind() const;
  DateOrder order() const { return rule_.spelling.date_order; }

  // Every value is a date or a timestamp in this order, though perhaps no one kind holds them.
  bool readable() const { return readable_; }

 private:
  ValueRule rule_;
  bool readable_ = true;
  bool dates_ = true;
  bool local_ = true;
  bool zoned_ = true;
};

}  // namespace waybill
