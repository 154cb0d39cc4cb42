#include "common/text/name_index.h"

#include <fmt/core.h>

#include "common/error/error.h"
#include "common/text/ascii.h"
#include "common/text/names.h"
#include "common/text/printable.h"

namespace waybill {

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (size_t i = 0; i < names.size(); ++i) {
    exact_.emplace(names[i], i);
    const auto [entry, fresh] = folded_.emplace(fold_name(names[i]), i);
    if (!fresh || entry->first.empty()) entry->second = std::nullopt;
  }
}

std::optional<size_t> NameIndex::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const auto found = folded_.find(fold_name(name));
  return found == folded_.end() ? std::nullopt : found->second;
}

std::vector<std::string> split_names(std::string_view text, std::string_view flag) {
  std::vector<std::string> names(1);
  bool quoted = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (quoted && text.substr(at, 2) == "\"\"") {
      names.back() += text[at++];
    } else if (text[at] == '"' && (quoted || trim_blanks(names.back()).empty())) {
      quoted = !quoted;
    } else if (text[at] == ',' && !quoted) {
      names.emplace_back();
    } else {
      names.back() += text[at];
    }
  }
  for (std::string& name : names) {
    name = std::string(trim_blanks(name));
    if (name.empty() || quoted) {
      throw Error(codes::bad_usage, fmt::format("{} is {}, but takes column names between commas.",
                                                flag, quote(text)));
    }
  }
  return names;
}

}  // namespace waybill
