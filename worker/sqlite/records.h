#pragma once

#include <optional>
#include <string>

#include "common/protocol/worker_messages.h"
#include "common/sqlite/database.h"

// A table's --once keys, in `_waybill_keys`, and its bookmarks, in `_waybill_bookmarks`.
//
// SQLite gives a table no identity that tells it from an earlier one of its name. So a table that
// has records gets a *mark*: a trigger with a random name, which never fires. Records are kept
// under that name, follow the table when it is renamed, and lapse when DROP TABLE takes the mark.
namespace waybill::sqlite {

class Records {
 public:
  Records(Database& database, const Assignment& assignment, std::string table);

  // The answer to the load, if its key has been used.
  std::optional<Publication> repeat();
  std::string bookmark();

  // These two are for a transaction that writes.

  // Records the request's key and bookmark, if it has them.
  void write(const BookmarkMove& move);
  Forgotten forget();

 private:
  void make_mark();

  Database& database_;
  const Assignment& assignment_;
  std::string table_;
  std::string mark_;  // Empty if the table has no records.
};

}  // namespace waybill::sqlite
