#include "common/tds/bulk_copy.h"

#include <sybdb.h>

#include <utility>

#include "common/tds/library.h"

namespace waybill::tds {
namespace {

// A length of 0 means NULL to db-lib, so this is how it is told of an empty string.
constexpr DBINT kEmptyString = -1;

BYTE* as_bytes(const char* data) { return reinterpret_cast<BYTE*>(const_cast<char*>(data)); }

}  // namespace

BulkCopy::BulkCopy(Connection& connection, const std::string& table, std::vector<bcp::Base> columns)
    : connection_(connection), columns_(std::move(columns)), rooms_(columns_.size()) {
  DBPROCESS* process = connection_.process_.get();
  complaints() = {};
  connection_.busy_ = true;
  if (bcp_init(process, table.c_str(), nullptr, nullptr, DB_IN) != SUCCEED ||
      !complaints().empty()) {
    connection_.fail();
  }
  // On a heap this is a bulk update lock, which copies share, and it allows minimal logging.
  constexpr std::string_view kHint = "TABLOCK";
  bcp_options(process, BCPHINTS, as_bytes(kHint.data()), kHint.size());
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (bcp_bind(process, as_bytes(rooms_[i].bytes.data()), 0, 0, nullptr, 0,
                 bound_type(columns_[i]), static_cast<int>(i) + 1) != SUCCEED) {
      connection_.fail();
    }
  }
}

void BulkCopy::send(std::span<const bcp::Value> row) {
  DBPROCESS* process = connection_.process_.get();
  for (size_t i = 0; i < columns_.size(); ++i) {
    const int column = static_cast<int>(i) + 1;
    const bcp::Value& value = row[i];
    DBINT length = 0;
    if (value && columns_[i] < bcp::Base::character) {
      length = static_cast<DBINT>(from_native(columns_[i], *value, rooms_[i]));
    } else if (value) {
      bcp_colptr(process, as_bytes(value->empty() ? "" : value->data()), column);
      length = value->empty() ? kEmptyString : static_cast<DBINT>(value->size());
    }
    bcp_collen(process, length, column);
  }
  if (bcp_sendrow(process) != SUCCEED) connection_.fail();
}

uint64_t BulkCopy::finish() {
  const DBINT rows = bcp_done(connection_.process_.get());
  if (rows < 0 || !complaints().empty()) connection_.fail();
  connection_.busy_ = false;
  return rows;
}

}  // namespace waybill::tds
