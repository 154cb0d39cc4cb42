#include "daemon/inference/number_evidence.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "common/values/decimal_digits.h"
#include "common/values/numeral.h"
#include "common/values/plain_number.h"

namespace waybill {

NumberEvidence::NumberEvidence(DecimalMark mark)
    : rule_{.spelling = {.decimal_mark = mark}, .inferred = true} {}

void NumberEvidence::observe(std::string_view text) {
  if (is_ordinary(text)) {
    const int32_t scale = integers_ ? 0 : decimal_.scale;
    note_digits(std::ssize(text) - scale, scale);
    return;
  }
  const std::optional<Numeral> numeral =
      rule_.spelling.amount ? parse_amount(text, mark()) : parse_numeral(text, mark());
  readable_ = numeral.has_value();
  if (!numeral) return;
  shows_mark_ = shows_mark_ || numeral->has_mark;
  shows_groups_ = shows_groups_ || numeral->grouped;
  shows_spaces_ = shows_spaces_ || numeral->spaced;
  if (numeral->has_exponent)
    (numeral->signed_exponent ? signed_exponents_ : bare_exponents_) = true;
  rule_.spelling.grouped_digits = shows_groups_;
  narrow_kinds(text);
}

// True of a value that adds nothing to what is known, as nearly all do. The rule refuses grouped
// digits without a mark until the column has shown some, so the first of those is never ordinary.
bool NumberEvidence::is_ordinary(std::string_view text) {
  if (text.size() > std::numeric_limits<double>::digits10) return false;
  int64_t integer = 0;
  if (integers_) return read_integer(text, rule_, integer) == Misfit::none;
  if (!shows_mark_) return false;
  if (PlainNumber plain; read_plain_number(text, mark(), plain)) {
    decimal_.scale = static_cast<int32_t>(plain.scale);
    return true;
  }
  return shows_groups_ && read_decimal(text, rule_, decimal_) == Misfit::none;
}

void NumberEvidence::narrow_kinds(std::string_view text) {
  int64_t integer = 0;
  double real = 0;
  integers_ = integers_ && read_integer(text, rule_, integer) == Misfit::none;
  reals_ = reals_ && read_real(text, rule_, real) == Misfit::none;
  decimals_ = decimals_ && read_decimal(text, rule_, decimal_) == Misfit::none;
  if (decimals_)
    note_digits(std::ssize(DecimalDigits(decimal_).view()) - decimal_.scale, decimal_.scale);
  fits_double_ = fits_double_ && decimals_ && waybill::fits_double(decimal_, real);
}

void NumberEvidence::note_digits(int64_t whole, int32_t scale) {
  whole_digits_ = static_cast<uint32_t>(std::max<int64_t>(whole_digits_, whole));
  scale_ = static_cast<uint32_t>(std::max<int64_t>(scale_, scale));
}

Kind NumberEvidence::kind() const {
  if (!readable_) return Kind::text;
  if (integers_) return Kind::integer;
  if (decimals_) return Kind::decimal;
  return reals_ ? Kind::real : Kind::text;
}

}  // namespace waybill
