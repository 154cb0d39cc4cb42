#pragma once

#include <optional>
#include <string>

#include "common/model/input.h"

namespace waybill {

// The characters that give CSV its structure. No two are alike, and none is a line break.
struct Dialect {
  std::string delimiter;
  std::optional<char> quote = '"';
  std::optional<char> escape;

  // True if `separator` could be the delimiter beside this quote and escape.
  bool allows(const std::string& separator) const;
};

// What the flags say, where the delimiter may be empty. Throws `bad_usage` if they clash.
Dialect stated_dialect(const InputOptions& options);

}  // namespace waybill
