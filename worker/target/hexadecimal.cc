#include "worker/target/hexadecimal.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/model/allow.h"
#include "common/model/plan_notes.h"
#include "common/text/printable.h"

namespace waybill {

bool has_bytes(const SourceColumn& source) {
  return source.declared &&
         (source.rule.type.kind == Kind::bytes ||
          std::ranges::count(source.declared->notes, kSomeBytesNote, &Setting::name) > 0);
}

bool is_set_by_flag(const Route& route) { return route.reason == "set by --type"; }

void refuse_hexadecimal(const Column& column, const Route& route, const SourceColumn& source,
                        const InputOptions& input) {
  if (column.rule.type.kind != Kind::text || !has_bytes(source)) return;
  if (is_set_by_flag(route) || allows(input, allow::hex)) return;
  const bool mixed = source.rule.type.kind != Kind::bytes;
  throw Error(
      codes::unsuitable_table,
      fmt::format("the source's column {} holds bytes{}, which the column {} ({}) would store as "
                  "the characters \\x and their hexadecimal digits. {}, or pass --allow hex.",
                  quote(source.header), mixed ? " among other values" : "", quote(column.name),
                  printable(column.type),
                  mixed ? "CAST it AS BLOB or AS TEXT in a --query"
                        : "Load it into a column of bytes, decode it in a --query"));
}

void refuse_hexadecimal(const Plan& plan, const SourceShape& shape, const InputOptions& input) {
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const Route& route = plan.routes[i];
    refuse_hexadecimal(plan.encoding.columns[i], route, shape.columns[route.source_index], input);
  }
}

}  // namespace waybill
