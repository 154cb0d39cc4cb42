#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/sqlite/database.h"
#include "worker/target/columns.h"

// What the target database holds.
namespace waybill::sqlite {

struct TableDefinition {
  std::string name;  // In the case that the database has.
  std::string fingerprint;
  std::vector<TableColumn> columns;
};

// A connection to the target, which must exist. It waits for locks as long as the job allows.
class TargetDatabase : public Database {
 public:
  explicit TargetDatabase(const Assignment& assignment);

  // Throws `bad_target` if the name is that of a view or an index.
  std::optional<TableDefinition> find_table(const std::string& name);
  std::string text_encoding();
};

// The table that --table names. Throws `bad_usage` for a name that SQLite or Waybill keeps.
std::string table_name(const std::string& typed);

bool has_table(Database& database, const std::string& name);

}  // namespace waybill::sqlite
