#pragma once

#include <string>
#include <string_view>

#include "worker/mssql/catalog.h"

// Questions about the keys of staged rows, whose answers name the offending key.
namespace waybill::mssql {

// Throws `duplicate_key` if the stage has a key of --on twice.
void check_merge_key(Transaction& transaction, std::string_view stage);

// Before rows are matched or deleted, under the table's lock. Refuses a referenced row that would
// vanish, a referenced key that the stage has twice, and a row whose identity would have to change.
void check_keys(Transaction& transaction, const Definition& definition, std::string_view stage);

// The server names a foreign key or a check that fails, but not the row. Given its `message`, this
// finds one in the stage, as (a, b)=(1, x), or returns nothing.
std::string find_offender(Session& session, std::string_view stage, std::string_view message);

}  // namespace waybill::mssql
