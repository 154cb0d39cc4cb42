#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "worker/mssql/catalog.h"

// What ledgers remember of a table: its --once keys, its bookmarks, and when the latest load that
// has published into it began. A load writes to its own ledger and reads every one that it can, so
// that this holds across stage schemas. Marks name a table by its identity, and so lapse with it.
namespace waybill::mssql {

// The answer to the load, if its --once key has been used.
std::optional<Publication> find_repeat(Transaction& transaction, const Place& place);

// Where the request's bookmark stands, if anywhere.
std::string find_bookmark(Transaction& transaction, const Place& place);

// The next two are for the publishing transaction, under the lock of the table's name.

// Throws `superseded` if the bookmark has moved, or if a recovered job would undo a later one.
void check_marks(Transaction& transaction, const Place& place, const BookmarkMove& move);
void write_marks(Transaction& transaction, const std::string& ledger_schema, const Place& place,
                 const BookmarkMove& move);

Forgotten forget_marks(Session& session);

}  // namespace waybill::mssql
