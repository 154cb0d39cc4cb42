#pragma once

#include <string>
#include <vector>

#include "worker/postgres/ledger.h"

namespace waybill::postgres {

// Moves the sequences of identity and serial columns past the values that the stage gives them, so
// that the next ordinary insert does not collide. Returns a warning for each that it cannot move.
std::vector<std::string> advance_sequences(Transaction& transaction, const Plan& plan,
                                           const Batch& batch);

}  // namespace waybill::postgres
