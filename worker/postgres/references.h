#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "worker/postgres/row_statements.h"

// The foreign keys that refer to a table, and the keys by which it can be replaced under them.
namespace waybill::postgres {

struct Reference {
  std::string constraint;
  uint64_t referrer_oid = 0;
  std::string referrer;  // Quoted, with the schema.
  std::string display;
  Names columns;  // The referrer's,
  Names key;      // and the table's that they refer to.
  // For each column, how the server compares it for this key: `KEY before VALUE after`.
  std::vector<std::pair<std::string, std::string>> comparisons;
  bool from_itself = false;
  bool readable = false;  // This role can see every row of the referrer.
  bool acts = false;      // A change of the key changes the referrer, where others would fail.
  bool temporal = false;  // It has a PERIOD, which several rows may cover together.
};

std::vector<Reference> find_references(Transaction& transaction, uint64_t table);

struct UniqueKey {
  std::string name;
  Names columns;
};

// Those that the source gives whole: the referenced ones first, and among them the primary key.
std::vector<UniqueKey> find_usable_keys(Transaction& transaction, uint64_t table, const Plan& plan);

// For `merge`, whose key is the plan's, or for `replace` and `window`.
Pairing pair_by(Mode mode, const Plan& plan, const Definition& definition,
                const std::vector<Reference>& references, const Names& key);

}  // namespace waybill::postgres
