#include "common/location/source_table.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "common/error/error.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

using TablePart = SourceTable::Part;

// Takes one part from the start of `rest`, up to its dot or the end.
TablePart take_table_part(std::string_view& rest) {
  if (rest.starts_with('"') || rest.starts_with('[')) {
    const char close = rest.front() == '[' ? ']' : '"';
    std::string text;
    for (size_t at = 1; at < rest.size(); text += rest[at++]) {
      if (rest[at] != close) continue;
      if (++at == rest.size() || rest[at] == '.') {
        rest.remove_prefix(at);
        return {text, true};
      }
      if (rest[at] != close) break;
    }
  }
  std::string text(rest.substr(0, rest.find('.')));
  rest.remove_prefix(text.size());
  return {std::move(text)};
}

bool has_wildcard(const TablePart& part) {
  return !part.quoted && part.text.find_first_of("*?") != std::string::npos;
}

bool part_matches(const TablePart& part, const std::string& name) {
  if (part.quoted) return part.text == name;
  std::string glob;
  for (const char byte : part.text) {
    if (byte == '[' || byte == '\\') glob += '\\';
    glob += byte;
  }
  return fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace

bool SourceTable::is_pattern() const {
  return has_wildcard(table) || (schema && has_wildcard(*schema));
}

bool SourceTable::matches(const ListedTable& listed) const {
  return (schema ? part_matches(*schema, listed.schema) : listed.visible) &&
         part_matches(table, listed.name);
}

SourceTable parse_source_table(std::string_view text) {
  std::vector<TablePart> parts;
  for (std::string_view rest = text;; rest.remove_prefix(1)) {
    parts.push_back(take_table_part(rest));
    if (parts.size() > 2 || parts.back().text.empty()) {
      throw Error(codes::bad_usage,
                  fmt::format("--source-table {} is not TABLE or SCHEMA.TABLE. Put a name that "
                              "holds a dot in double quotes.",
                              quote(text)));
    }
    if (rest.empty()) break;
  }
  if (parts.size() == 1) return {std::nullopt, parts.back()};
  return {parts.front(), parts.back()};
}

std::string spell_name(std::string_view name) {
  if (name.find_first_of(".\"[*?") == std::string_view::npos) return std::string(name);
  std::string quoted = "\"";
  for (const char byte : name) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

std::vector<std::string> match_tables(const std::vector<std::string>& patterns,
                                      const std::vector<ListedTable>& tables,
                                      std::string_view name) {
  std::vector<std::string> matches;
  std::vector<bool> listed(tables.size());
  for (const std::string& text : patterns) {
    const SourceTable pattern = parse_source_table(text);
    bool matched = false;
    for (size_t i = 0; i < tables.size(); ++i) {
      const ListedTable& table = tables[i];
      if (!pattern.matches(table) || table.name.starts_with("_waybill_")) continue;
      matched = true;
      if (listed[i]) continue;
      listed[i] = true;
      matches.push_back((pattern.schema ? spell_name(table.schema) + '.' : "") +
                        spell_name(table.name));
    }
    if (!matched) {
      throw Error(codes::source_unreadable,
                  fmt::format("no table of {} matches {}. Check the pattern; SCHEMA.* looks in "
                              "another schema.",
                              printable(name), quote(text)));
    }
  }
  return matches;
}

}  // namespace waybill
