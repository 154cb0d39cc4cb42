#include "daemon/csv/trial.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/text/ascii.h"
#include "common/values/numeral.h"
#include "daemon/csv/splitter.h"

namespace waybill {
namespace {

// More lines of one field than this are a column of values.
constexpr size_t kMaxTitles = 10;

// A row with something in it.
struct Outline {
  uint64_t line = 0;
  size_t width = 0;
  size_t filled = 0;
  bool has_digits_first = false;  // Some field starts as a number or a date does.
  std::string first_field;
};

Outline outline_row(const Row& row, std::span<const Cell> cells) {
  Outline outline{.line = row.line, .width = cells.size()};
  for (const Cell cell : cells) {
    const std::string_view field = cell.null() ? "" : trim_blanks(row.value(cell));
    if (field.empty()) continue;
    ++outline.filled;
    if (is_digit(field.front()) || parse_numeral(field, '.')) outline.has_digits_first = true;
  }
  if (!cells[0].null()) outline.first_field = row.value(cells[0]);
  return outline;
}

std::vector<Outline> outline_rows(std::string sample, Splitter& splitter) {
  std::vector<Outline> outlines;
  std::span<char> rest(sample);
  while (splitter.fault() == Splitter::Fault::none && splitter.scanned_bytes() < rest.size()) {
    rest = rest.subspan(splitter.split(rest));
    for (size_t i = 0; i < splitter.rows().size(); ++i) {
      Outline outline = outline_row(splitter.rows()[i], splitter.cells(i));
      if (outline.filled > 0) outlines.push_back(std::move(outline));
    }
  }
  return outlines;
}

// `,value` is no title: a data frame writes that header over an index and one column.
bool might_be_title(const Outline& row) {
  return row.filled == 1 && (row.width != 2 || !row.first_field.empty());
}

// Titles stand above a header, and that above rows of which most have several fields too. Anything
// less is one column with a separator in a few of its values.
size_t count_titles(std::span<const Outline> rows) {
  const auto header = std::ranges::find_if_not(rows, might_be_title);
  const auto titles = static_cast<size_t>(header - rows.begin());
  if (header == rows.end() || titles > kMaxTitles) return 0;
  const std::span<const Outline> body = rows.subspan(titles + 1);
  const auto split = std::ranges::count_if(body, [](const Outline& row) { return row.width > 1; });
  return 2 * split > std::ssize(body) ? titles : 0;
}

bool is_sparse(const Outline& header) {
  const size_t blanks = header.width - header.filled;
  return blanks >= 2 && 3 * blanks >= header.width;
}

// Headings of groups, or a few labelled facts, may stand above the real header. That is the first
// full row, if it is all words and the row after it is not.
uint64_t find_rival_header(std::span<const Outline> table) {
  const auto full = std::ranges::find_if(
      table, [&](const Outline& row) { return row.filled >= table.front().width; });
  if (table.end() - full < 2 || full->has_digits_first || !full[1].has_digits_first) return 0;
  return full->line;
}

}  // namespace

std::optional<Trial> try_dialect(std::string_view sample, uint64_t first_line,
                                 const Dialect& dialect, bool allow_titles) {
  Splitter splitter(dialect, first_line);
  const std::vector<Outline> rows = outline_rows(std::string(sample), splitter);
  const size_t titles = allow_titles ? count_titles(rows) : 0;
  const std::span<const Outline> table = std::span(rows).subspan(titles);
  if (table.empty() || table.front().width == 1) return std::nullopt;

  const Outline& header = table.front();
  const auto like_header = [&](const Outline& row) { return row.width == header.width; };
  return Trial{
      .layout = {.dialect = dialect,
                 .table_line = header.line,
                 .titles = titles,
                 .first_title = titles > 0 ? rows.front().first_field : ""},
      .width = header.width,
      .rows = table.size(),
      .regular =
          splitter.fault() == Splitter::Fault::none && std::ranges::all_of(table, like_header),
      .might_be_title = allow_titles && might_be_title(header),
      .starts_with_number = parse_numeral(header.first_field, '.').has_value(),
      .sparse = allow_titles && is_sparse(header),
      .rival_line = allow_titles && is_sparse(header) ? find_rival_header(table) : 0,
  };
}

}  // namespace waybill
