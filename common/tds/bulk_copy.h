#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/bcp/field.h"
#include "common/tds/connection.h"
#include "common/tds/native.h"

namespace waybill::tds {

// Sends rows to a table, within the connection's transaction. Several connections may copy into one
// heap at once. A copy that is not finished leaves the connection of no more use.
class BulkCopy {
 public:
  // `table` is quoted, and has a column for each of `columns`, none with a default or an identity.
  BulkCopy(Connection& connection, const std::string& table, std::vector<bcp::Base> columns);

  // Takes values in the native format. They must fit: db-lib cuts a string that is too long, and
  // aborts on a NULL for a column that takes none.
  void send(std::span<const bcp::Value> row);

  // After at least one row. Returns the server's count of them.
  uint64_t finish();

 private:
  Connection& connection_;
  std::vector<bcp::Base> columns_;
  std::vector<ValueRoom> rooms_;
};

}  // namespace waybill::tds
