#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/postgres/hold.h"
#include "worker/postgres/ledger.h"
#include "worker/postgres/references.h"

// What publication asks of the keys in a stage before it pairs rows by them.
namespace waybill::postgres {

// Tells the planner how many rows and keys the stage has. Autovacuum is off there.
void analyze_stage(Transaction& transaction, const Batch& batch, const Names& key);

// Throws `duplicate_key` if the stage has a merge key twice.
void check_duplicates(Transaction& transaction, const Batch& batch);

// Whether a unique index lets the table have no merge key twice.
bool enforces_merge_key(Transaction& transaction, uint64_t table);

// The key by which `replace` or `window` keeps every row that is referred to, or none if the source
// gives no key and none need be kept. Throws `row_still_referenced` if no key does so. It sees only
// the references that are readable.
Names choose_key(Transaction& transaction, const Batch& batch, const HeldTable& table);

// The server lets no UPDATE give a value to a column that is GENERATED ALWAYS AS IDENTITY, so a
// paired row must have that value already.
void check_identities(Transaction& transaction, const Batch& batch, const Definition& definition,
                      const Names& key);

}  // namespace waybill::postgres
