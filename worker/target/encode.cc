#include "worker/target/encode.h"

#include <fmt/core.h>

#include "common/text/printable.h"

namespace waybill {
namespace {

std::string reason_of(const Encoding& encoding, const Column& column, const Row& row, Cell cell,
                      std::string_view why) {
  return fmt::format("{}, column {} ({}): {} {}", place_of(encoding, row), quote(column.name),
                     printable(column.type), cell.null() ? "NULL" : quote(row.value(cell)), why);
}

}  // namespace

std::string place_of(const Encoding& encoding, const Row& row) {
  const std::string& file =
      row.file < encoding.files.size() ? encoding.files[row.file] : encoding.source;
  return fmt::format("{}, line {}", printable(file), row.line);
}

void refuse_value(const Encoding& encoding, const Column& column, const Row& row, Cell cell,
                  std::string_view why) {
  const std::string reason = reason_of(encoding, column, row, cell, why);
  std::string advice =
      cell.null() ? "Give the row a value." : "Mend the value or, if it means NULL, pass --null.";
  if (!cell.null() && column.rule.type.kind != Kind::text &&
      why.find("--type") == std::string_view::npos) {
    advice += fmt::format(" A new table keeps it with --type {}=text.", printable(column.name));
  }
  if (column.rule.inferred && !cell.null()) {
    advice = fmt::format(
        "The type was inferred from the first rows, and this input cannot be read again. Set it "
        "with --type {}=TYPE, or name a word for NULL with --null.",
        printable(column.name));
  }
  if (column.provisional) throw OutgrownError(codes::invalid_value, reason + ". " + advice);
  throw ValueError(reason, advice);
}

void refuse_text(const Encoding& encoding, const Column& column, const Row& row, Cell cell,
                 std::string_view why) {
  throw ValueError(reason_of(encoding, column, row, cell, why),
                   "Mend the value, or set such rows aside with --max-rejects and --rejects.");
}

}  // namespace waybill
