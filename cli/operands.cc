#include "cli/operands.h"

#include <fmt/format.h>

#include "cli/source_file.h"
#include "common/error/error.h"
#include "common/location/source_format.h"
#include "common/location/target_location.h"
#include "common/text/names.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

void check_operands(const Operands& operands) {
  const auto shown = [&](size_t at) { return printable(hide_passwords(operands[at])); };
  if (operands.empty()) {
    throw Error(codes::bad_usage,
                "SOURCE and TARGET are missing. For example: waybill load orders.csv shop.db");
  }
  if (operands.size() == 1 && looks_like_target(operands[0])) {
    throw Error(
        codes::bad_usage,
        fmt::format("SOURCE is missing. Put a CSV file, or - for standard input, before {}.",
                    shown(0)));
  }
  if (operands.size() == 1) {
    throw Error(codes::bad_usage, fmt::format("TARGET is missing. Put shop.db or "
                                              "postgresql://user@host/database after {}.",
                                              shown(0)));
  }
  if (operands.size() > 2) {
    throw Error(codes::bad_usage,
                fmt::format("there are {} arguments, but a load takes one SOURCE and one TARGET. "
                            "Name the table with --table, and add more files with --mode append.",
                            operands.size()));
  }
  if (looks_like_target(operands[0]) && !looks_like_target(operands[1])) {
    throw Error(codes::bad_usage,
                fmt::format("SOURCE comes before TARGET. Write: {} {}", shown(1), shown(0)));
  }
}

std::string default_table(const TableOptions& table, const std::string& source) {
  if (is_stream(source)) {
    throw Error(codes::bad_usage, "a stream has no name to give its table. Add --table NAME.");
  }
  if (table.mode != Mode::create) {
    throw Error(codes::bad_usage, fmt::format("--mode {} needs the table's name. Add --table NAME.",
                                              name_of(table.mode)));
  }
  return fold_name(stem_of(source));
}

}  // namespace

PreparedLoad resolve_operands(LoadRequest request, const SourceOptions& /*options*/,
                              const Operands& operands, bool detach) {
  check_operands(operands);
  const std::string& source_text = operands[0];
  TargetLocation target = locate_target(operands[1]);
  PreparedLoad load{.request = std::move(request), .secrets = std::move(target.secrets)};
  load.request.target = std::move(target.spec);

  // Checked before a FIFO is opened, which would wait for its writer and then break its pipe.
  TableOptions& table = load.request.table;
  if (table.name.empty()) table.name = default_table(table, source_text);
  if (detach && is_stream(source_text)) {
    throw Error(codes::bad_usage,
                "a stream is published only if its command sees the end of it, so it cannot be "
                "detached. Drop --detach, or save the stream to a file.");
  }

  OpenSource source = open_source(source_text);
  if (table.name.empty()) {
    throw Error(codes::bad_usage,
                fmt::format("{} gives no name for a table. Add --table NAME.", quote(source_text)));
  }
  load.request.sources = {std::move(source.spec)};
  load.source = std::move(source.descriptor);
  return load;
}

}  // namespace waybill
