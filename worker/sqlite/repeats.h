#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "worker/sqlite/catalog.h"

namespace waybill::sqlite {

// A key that the attached stage, of that many rows, has more than once, as in (a, b)=(1, x).
std::optional<std::string> repeated_key(Database& database, const Plan& plan, const RowKey& key,
                                        uint64_t rows);

}  // namespace waybill::sqlite
