#pragma once

#include <cstdint>
#include <string>

#include "common/model/value_rule.h"

namespace waybill {

// Why a value does not fit its column. Readers return one instead of throwing, allocate nothing
// for an ordinary value, and round only where the rule says so.
enum class Misfit : uint8_t {
  none,
  spelling,        // Not a value of this kind.
  range,           // Too large or too small.
  too_precise,     // More digits after the mark than the type keeps.
  too_long,        // More characters than the type keeps.
  code,            // Would lose what may make it a code, such as leading zeros.
  amount,          // Written as money. Needs --amount.
  zone,            // Has a zone that the type would drop.
  no_zone,         // Has none, and the target's own is not UTC. Needs --timezone.
  ambiguous_mark,  // Needs --decimal.
  ambiguous_date,  // Needs --date-order.
  skipped_time,    // A local time that its zone never shows. Needs --dst.
  repeated_time,   // One that it shows twice.
};

// The end of the sentence "<value> ...", such as "is not a whole number". It names the flag that
// settles the matter, where there is one.
std::string explain(Misfit misfit, const ValueRule& rule);

}  // namespace waybill
