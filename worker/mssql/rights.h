#pragma once

#include <string>

#include "worker/mssql/catalog.h"

namespace waybill::mssql {

// Refuses, with the GRANTs that are needed, a user who could not stage in `stage_schema` or publish
// in the request's mode. `alters` is for --add-columns, --widen-columns and an identity's values.
void check_rights(Transaction& transaction, const Place& place, const Definition& definition,
                  const std::string& stage_schema, bool alters);

// Refuses a mode that overwrites if a security policy may hide rows of the table, or of those that
// refer to it. `locked` says that the table cannot change meanwhile, which allows a closer look.
void check_row_security(Transaction& transaction, const Place& place, const Definition& definition,
                        bool locked);

}  // namespace waybill::mssql
