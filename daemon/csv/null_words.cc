#include "daemon/csv/null_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "common/error/error.h"
#include "common/text/names.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

// By the header as typed, or else by the name that a new column would get.
size_t find_column(const std::string& name, const std::vector<std::string>& headers) {
  const auto typed = std::ranges::find(headers, name);
  if (typed != headers.end()) return static_cast<size_t>(typed - headers.begin());

  std::vector<std::string> warnings;
  const std::vector<std::string> names = name_columns(headers, false, SIZE_MAX, warnings);
  const auto folded = std::ranges::find(names, fold_name(name));
  if (folded != names.end()) return static_cast<size_t>(folded - names.begin());
  throw Error(codes::bad_usage,
              fmt::format("--null-in names {}, but the input has no such column.{}", quote(name),
                          suggest(name, names)));
}

}  // namespace

NullWords::NullWords(const InputOptions& options, const std::vector<std::string>& headers) {
  for (const std::string& word : options.null_words) {
    words_.push_back({.text = word, .columns = headers.size()});
  }
  for (const Setting& word : options.column_null_words) {
    words_.push_back(
        {.text = word.value, .first_column = find_column(word.name, headers), .columns = 1});
  }
}

}  // namespace waybill
