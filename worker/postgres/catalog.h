#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/postgres/table_name.h"
#include "worker/postgres/transaction.h"
#include "worker/target/columns.h"

// What the server's catalog says of the user's table and types.
namespace waybill::postgres {

// Where a table is or would be.
struct Place {
  std::string schema;
  std::string table;
  bool exists = false;

  std::string display() const { return schema + '.' + table; }
};

// Looks along the search path if the name has no schema. Refuses a missing schema, and a relation
// that is no table.
Place find_table(Transaction& transaction, const TableName& name);

// Refuses, with the GRANT that is needed, a role that could not stage or publish there.
void check_rights(Transaction& transaction, const Place& place);

struct Definition {
  std::vector<TableColumn> columns;
  std::vector<std::string> always_identity;  // Columns that take a value only if told to.
  std::string fingerprint;
};

Definition read_definition(Transaction& transaction, const Place& place);

// The TYPE of --type. Throws `bad_usage`, after which the transaction is of no more use.
TargetType find_type(Transaction& transaction, const std::string& name);

}  // namespace waybill::postgres
