#include "daemon/csv/suspicions.h"

#include <algorithm>
#include <array>

#include "common/text/ascii.h"
#include "common/values/numeral.h"
#include "common/values/times.h"

namespace waybill {

bool looks_like_data(const std::vector<std::string>& headers) {
  Timestamp moment;
  const ValueRule rule{.type = {Kind::timestamp}, .inferred = true};
  if (read_timestamp(headers.front(), rule, moment) != Misfit::spelling) return true;
  return std::ranges::any_of(headers, [&](const std::string& header) {
    auto numeral = parse_numeral(header, '.');
    if (!numeral) numeral = parse_numeral(header, ',');
    return numeral && (&header == &headers.front() || !numeral->fraction.empty());
  });
}

bool looks_like_total(std::string_view field) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "summa"});
  if (field.ends_with(':')) field.remove_suffix(1);
  return std::ranges::any_of(kWords, [field](std::string_view word) {
    return equal_ignoring_case(trim_blanks(field), word);
  });
}

}  // namespace waybill
