#include "daemon/inference/date_evidence.h"

#include <cstdint>

#include "common/values/times.h"

namespace waybill {

DateEvidence::DateEvidence(DateOrder order)
    : rule_{
          .type = {.kind = Kind::timestamp}, .spelling = {.date_order = order}, .inferred = true} {}

void DateEvidence::observe(std::string_view text) {
  int32_t days = 0;
  dates_ = dates_ && read_date(text, rule_, days) == Misfit::none;
  Timestamp timestamp;
  const Misfit misfit = dates_ ? Misfit::none : read_timestamp(text, rule_, timestamp);
  local_ = local_ && misfit == Misfit::none;
  zoned_ = zoned_ && misfit == Misfit::zone;
  readable_ = misfit == Misfit::none || misfit == Misfit::zone || misfit == Misfit::too_precise;
}

Kind DateEvidence::kind() const {
  if (dates_) return Kind::date;
  if (local_) return Kind::timestamp;
  return zoned_ ? Kind::timestamp_tz : Kind::text;
}

}  // namespace waybill
