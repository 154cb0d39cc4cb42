#include "common/sqlite/storage_class.h"

#include <algorithm>
#include <cstdint>
#include <string>

#include "common/text/ascii.h"

namespace waybill::sqlite {

// SQLite's own five rules, in its order.
std::string_view affinity(std::string_view declared) {
  const std::string type = ascii_lowered(std::string(declared));
  const auto has = [&](const char* part) { return type.find(part) != std::string::npos; };
  if (has("int")) return "INTEGER";
  if (has("char") || has("clob") || has("text")) return "TEXT";
  if (has("blob") || type.empty()) return "BLOB";
  if (has("real") || has("floa") || has("doub")) return "REAL";
  return "NUMERIC";
}

bool looks_numeric(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  constexpr std::string_view kDigits = "0123456789";
  const auto skip = [&](std::string_view set, size_t most = SIZE_MAX) {
    const size_t count = std::min({most, text.size(), text.find_first_not_of(set)});
    text.remove_prefix(count);
    return count;
  };
  skip(kSpaces);
  skip("+-", 1);
  size_t digits = skip(kDigits);
  if (skip(".", 1) > 0) digits += skip(kDigits);
  if (digits == 0) return false;
  if (skip("eE", 1) > 0) {
    skip("+-", 1);
    if (skip(kDigits) == 0) return false;
  }
  skip(kSpaces);
  return text.empty();
}

}  // namespace waybill::sqlite
