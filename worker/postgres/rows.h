#pragma once

#include <vector>

#include "worker/postgres/ledger.h"
#include "worker/postgres/references.h"

namespace waybill::postgres {

// A table that is locked, and as publication needs it.
struct HeldTable {
  uint64_t oid = 0;
  Definition definition;
  std::vector<Reference> references;
};

// Gives the table the stage's `rows` rows as `mode` says, checks every constraint, and counts in
// the publication what the server did.
void write_rows(Transaction& transaction, const Batch& batch, Mode mode, const HeldTable& table,
                uint64_t rows, Publication& publication);

}  // namespace waybill::postgres
