#include "worker/target/encode.h"

#include <fmt/core.h>

#include "common/text/printable.h"

namespace waybill {

void refuse_value(const Encoding& encoding, const Column& column, const Row& row, Cell cell,
                  std::string_view why) {
  std::string message =
      fmt::format("{}, line {}, column {} ({}): {} {}. ", printable(encoding.source), row.line,
                  quote(column.name), printable(column.type),
                  cell.null() ? "NULL" : quote(row.value(cell)), why);
  if (column.rule.inferred) {
    message += fmt::format(
        "The type was inferred from the first rows, and this input cannot be read again. Set it "
        "with --type {}=TYPE, or name a word for NULL with --null.",
        printable(column.name));
  } else {
    message +=
        cell.null() ? "Give the row a value." : "Mend the value or, if it means NULL, pass --null.";
  }
  if (column.provisional) throw OutgrownError(codes::invalid_value, message);
  throw Error(codes::invalid_value, message);
}

}  // namespace waybill
