#include "worker/postgres/table_name.h"

#include <fmt/core.h>

#include <vector>

#include "common/error/error.h"
#include "common/text/printable.h"

namespace waybill::postgres {
namespace {

// Each takes one part from the start of `rest`, up to its dot or the end.
std::optional<NamePart> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"')) return std::nullopt;
  std::string name;
  for (size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      ++at;
      if (at == rest.size() || rest[at] == '.') {
        rest.remove_prefix(at);
        return NamePart{name, name};
      }
      if (rest[at] != '"') break;
    }
    name += rest[at];
  }
  return std::nullopt;
}

NamePart take_plain(std::string_view& rest) {
  const std::string exact(rest.substr(0, rest.find('.')));
  rest.remove_prefix(exact.size());
  std::string folded = exact;
  for (char& byte : folded) {
    if (byte >= 'A' && byte <= 'Z') byte = static_cast<char>(byte - 'A' + 'a');
  }
  return {exact, folded};
}

}  // namespace

TableName parse_table_name(std::string_view text) {
  const auto refuse = [&](std::string_view why) {
    throw Error(codes::bad_usage, fmt::format("the table name {} {}.", quote(text), why));
  };
  std::vector<NamePart> parts;
  for (std::string_view rest = text;; rest.remove_prefix(1)) {
    const std::optional<NamePart> quoted = take_quoted(rest);
    parts.push_back(quoted ? *quoted : take_plain(rest));
    if (rest.empty()) break;
  }
  for (const NamePart& part : parts) {
    if (parts.size() > 2 || part.exact.empty() || part.exact.find('\0') != std::string::npos) {
      refuse("is not TABLE or SCHEMA.TABLE. Put a name that holds a dot in double quotes");
    }
    if (part.exact.size() > kMaxNameBytes) {
      refuse("is longer than the 63 bytes that PostgreSQL keeps. Give a shorter one with --table");
    }
  }
  if (parts.back().folded.starts_with("_waybill_")) {
    refuse("starts as Waybill's own do. Give another with --table");
  }
  if (parts.size() == 1) return {std::nullopt, parts.back()};
  return {parts.front(), parts.back()};
}

}  // namespace waybill::postgres
