// A plain format file is a version, a count of fields, and a line for each field:
//
//   order  type  prefix  length  "terminator"  column's position  name  collation

#include <fmt/core.h>

#include <algorithm>

#include "common/bcp/format_entry.h"
#include "common/text/ascii.h"
#include "common/text/printable.h"

namespace waybill::bcp {
namespace {

// Split at blanks. A word in double quotes loses them, and keeps its backslash escapes.
std::vector<std::string_view> words_of(std::string_view line, std::string_view place) {
  std::vector<std::string_view> words;
  while (!(line = trim_blanks(line)).empty()) {
    size_t end = std::min(line.find_first_of(" \t"), line.size());
    if (line.front() != '"') {
      words.push_back(line.substr(0, end));
    } else {
      for (end = 1; end < line.size() && line[end] != '"';) end += line[end] == '\\' ? 2 : 1;
      if (end >= line.size()) refuse_format(place, "a double quote is never closed");
      words.push_back(line.substr(1, end++ - 1));
    }
    line.remove_prefix(end);
  }
  return words;
}

FormatEntry plain_entry(const std::vector<std::string_view>& words, size_t order,
                        const std::string& place) {
  // Old versions have no collation.
  if (words.size() != 7 && words.size() != 8) {
    refuse_format(place,
                  fmt::format("it has {} words, and a field has 8: its number, type, prefix, "
                              "length, terminator, column number, name and collation",
                              words.size()));
  }
  if (read_format_number(words[0], place, "the field's number") != order) {
    refuse_format(place, fmt::format("it describes field {}, but is numbered {}", order, words[0]));
  }
  return {.place = place,
          .stored_as = std::string(words[1]),
          .prefix = read_format_number(words[2], place, "the prefix"),
          .length = read_format_number(words[3], place, "the length"),
          .terminator = std::string(words[4]),
          .position = read_format_number(words[5], place, "the column's number"),
          .name = std::string(words[6]),
          .collation = std::string(words.size() == 8 ? words[7] : "")};
}

}  // namespace

std::vector<FormatEntry> read_plain_entries(std::string_view content) {
  std::vector<FormatEntry> entries;
  bool has_version = false;
  std::optional<uint32_t> count;
  for (size_t number = 1; !content.empty(); ++number) {
    std::string_view line = content.substr(0, content.find('\n'));
    content.remove_prefix(std::min(line.size() + 1, content.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = trim_blanks(line);
    if (line.empty()) continue;
    const std::string place = fmt::format("line {}", number);
    if (!has_version) {
      has_version = line.find_first_not_of("0123456789.") == std::string_view::npos;
      if (!has_version)
        refuse_format(place, quote(line) + " is neither XML nor a version such as 14.0");
    } else if (!count) {
      count = read_format_number(line, place, "the count of fields");
    } else {
      entries.push_back(plain_entry(words_of(line, place), entries.size() + 1, place));
    }
  }
  if (count && *count != entries.size()) {
    refuse_format("its end",
                  fmt::format("it announces {} fields and describes {}", *count, entries.size()));
  }
  return entries;
}

}  // namespace waybill::bcp
