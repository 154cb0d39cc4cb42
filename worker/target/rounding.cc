#include "worker/target/rounding.h"

namespace waybill {

RoundingCounter::RoundingCounter(const Encoding& encoding, RoundsFurther further)
    : further_(further) {
  for (size_t i = 0; i < encoding.columns.size(); ++i) {
    if (!encoding.columns[i].rule.round) continue;
    lanes_.emplace_back(Lane{i, encoding.columns[i]}).exact.rule.round = false;
  }
}

bool RoundingCounter::changes(const Column& exact, std::string_view text) {
  int64_t number = 0;
  switch (exact.rule.type.kind) {
    case Kind::integer: return read_integer(text, exact.rule, number) == Misfit::too_precise;
    case Kind::decimal: return read_decimal(text, exact.rule, decimal_) == Misfit::too_precise;
    case Kind::time: return read_time(text, exact.rule, number) == Misfit::too_precise;
    default: break;
  }
  Timestamp timestamp;
  const Misfit misfit = read_timestamp(text, exact.rule, timestamp);
  return misfit == Misfit::too_precise ||
         (misfit == Misfit::none && further_ != nullptr && further_(exact, timestamp));
}

uint64_t RoundingCounter::count(const Row& row) {
  uint64_t changed = 0;
  for (const Lane& lane : lanes_) {
    const Cell cell = row.cells[lane.index];
    if (!cell.null() && changes(lane.exact, row.value(cell))) ++changed;
  }
  return changed;
}

uint64_t count_rounded(const Encoding& encoding, FrameReader frame, RoundsFurther further) {
  RoundingCounter counter(encoding, further);
  uint64_t changed = 0;
  while (counter.active() && !frame.done()) changed += counter.count(frame.next());
  return changed;
}

}  // namespace waybill
