#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace waybill {

// Finds a name among others: as it is spelled or, failing that, by its folded form.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names);

  std::optional<size_t> find(const std::string& name) const;

 private:
  std::map<std::string, size_t> exact_;
  std::map<std::string, std::optional<size_t>> folded_;  // Nothing where two names fold alike.
};

// The names in a flag's value, between commas. One that holds a comma stands in double quotes.
// Throws `bad_usage` if one is empty.
std::vector<std::string> split_names(std::string_view text, std::string_view flag);

}  // namespace waybill
