#pragma once

#include <string>
#include <vector>

#include "worker/mssql/catalog.h"

namespace waybill::mssql {

// Refuses staged values that the table would trim, or that pass a sequence which gives its
// defaults. Returns warnings for what --allow lets through.
std::vector<std::string> check_values(Transaction& transaction, const Definition& definition,
                                      const std::string& stage);

}  // namespace waybill::mssql
