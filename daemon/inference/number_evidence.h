#pragma once

#include <cstdint>
#include <string_view>

#include "common/model/value_rule.h"
#include "common/values/numbers.h"

namespace waybill {

// What one column's values are if they are read as numbers with one decimal mark.
class NumberEvidence {
 public:
  explicit NumberEvidence(DecimalMark mark);

  void take_amounts() { rule_.spelling.amount = true; }

  // Only while the column is `readable`.
  void observe(std::string_view text);

  // The narrowest kind that holds every value, or text.
  Kind kind() const;
  bool fits_double() const { return fits_double_ || kind() == Kind::real; }

  // Every value is a number in this spelling, though perhaps a code or too long for any kind.
  bool readable() const { return readable_; }
  bool shows_mark() const { return shows_mark_; }
  bool shows_groups() const { return shows_groups_; }
  // The first groups were set apart by spaces.
  bool shows_spaces() const { return shows_spaces_; }
  // Some values are like 12E3, and no mark or signed exponent shows that the E is no letter.
  bool may_be_codes() const { return bare_exponents_ && !signed_exponents_ && !shows_mark_; }

  // For a target whose decimals need a scale: the most digits written after the mark, and a bound
  // on those before it.
  uint32_t scale() const { return scale_; }
  uint32_t whole_digits() const { return whole_digits_; }

 private:
  char mark() const { return rule_.spelling.decimal_mark == DecimalMark::comma ? ',' : '.'; }
  void note_digits(int64_t whole, int32_t scale);
  bool is_ordinary(std::string_view text);
  void narrow_kinds(std::string_view text);

  ValueRule rule_;
  Decimal decimal_;
  uint32_t scale_ = 0;
  uint32_t whole_digits_ = 0;
  bool integers_ = true;
  bool decimals_ = true;
  bool reals_ = true;
  bool fits_double_ = true;
  bool readable_ = true;
  bool shows_mark_ = false;
  bool shows_groups_ = false;
  bool shows_spaces_ = false;
  bool bare_exponents_ = false;
  bool signed_exponents_ = false;
};

}  // namespace waybill
