#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "worker/mssql/session.h"

// The two ways that rows take: from a chunk in the native format into the stage, and back.
namespace waybill::mssql {

// Returns the server's count of the rows.
uint64_t copy_rows(Transaction& transaction, const std::string& stage, uint64_t ordinal,
                   std::string_view chunk);

// Of every row as the server has stored it.
Digest digest_rows(Transaction& transaction, const std::string& stage);

}  // namespace waybill::mssql
