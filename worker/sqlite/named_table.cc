#include "worker/sqlite/named_table.h"

#include <sqlite3.h>

namespace waybill::sqlite {

NamedTable::NamedTable(Database* database, const Assignment& assignment, const std::string& name,
                       std::optional<TableDefinition> definition)
    : database_(database),
      definition_(std::move(definition)),
      name_(definition_ ? definition_->name : name) {
  if (database == nullptr) return;
  shelves_.emplace(*database, assignment, name_, definition_ && definition_->is_virtual);
}

std::optional<std::vector<std::string>> NamedTable::first_row(const std::string& rest) {
  Statement row = database_->query("SELECT " + rest + " LIMIT 1");
  if (!row.step()) return std::nullopt;
  std::vector<std::string> values(sqlite3_column_count(row.handle()));
  for (size_t i = 0; i < values.size(); ++i) values[i] = row.text(static_cast<int>(i));
  return values;
}

}  // namespace waybill::sqlite
