#pragma once

#include <cstdint>
#include <optional>

#include "common/protocol/worker_messages.h"
#include "common/sqlite/database.h"

// `_waybill_batches`, in the target, has the receipt of every publication. A receipt commits with
// its rows, so it alone says whether a batch is published.
namespace waybill::sqlite {

// Of the rows that Waybill keeps in a stage or a target.
inline constexpr int64_t kFormat = 1;

std::optional<Publication> read_publication(Database& database, const Assignment& assignment);
void write_publication(Database& database, const Assignment& assignment,
                       const Publication& publication);

}  // namespace waybill::sqlite
