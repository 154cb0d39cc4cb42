#pragma once

#include <span>
#include <vector>

#include "common/model/input.h"
#include "common/rows/row.h"
#include "common/values/numbers.h"

namespace waybill {

// Finds which of the decimals that a source declares have held only numbers that 64 bits keep, as
// an integer or a double. Their type may allow far more.
class DeclaredDecimals {
 public:
  explicit DeclaredDecimals(const std::vector<SourceColumn>& catalog);

  void observe(std::span<const Row> rows);
  // Leaves `fits_double` to those alone, among the declared columns.
  void correct(std::vector<SourceColumn>& columns) const;

 private:
  bool fits(std::string_view text);

  std::vector<size_t> fitting_;
  Decimal decimal_;
};

}  // namespace waybill
