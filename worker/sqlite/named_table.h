#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/publish/table.h"
#include "worker/sqlite/catalog.h"
#include "worker/sqlite/shelves.h"

namespace waybill::sqlite {

// A table as it was found in a transaction that is still open. There may be no database yet.
class NamedTable final : public Table {
 public:
  NamedTable(Database* database, const Assignment& assignment, const std::string& name,
             std::optional<TableDefinition> definition);

  const std::optional<TableDefinition>& definition() const { return definition_; }

  bool exists() override { return definition_.has_value(); }
  std::string display() override { return name_; }
  RecordStore& records() override { return shelves_.value(); }
  std::vector<TableColumn> columns() override { return definition_.value().columns; }
  bool reacts() override { return definition_.value().reacts; }
  bool readable() override { return true; }
  std::string rows() override { return "main." + quote_name(name_) + " AS t"; }
  std::optional<std::vector<std::string>> first_row(const std::string& rest) override;

 private:
  Database* database_;
  std::optional<TableDefinition> definition_;
  std::string name_;
  std::optional<Shelves> shelves_;
};

}  // namespace waybill::sqlite
