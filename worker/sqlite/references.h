#pragma once

#include <optional>
#include <string>
#include <vector>

#include "worker/sqlite/catalog.h"

// Foreign keys in publication.
//
// A load that deletes no row has SQLite enforce them, at the end. Any other turns that off and
// checks by query: so no ON DELETE action can fire, and a referring table is read once and not once
// for each deleted row.
namespace waybill::sqlite {

// Makes that choice, which SQLite allows only outside a transaction.
void choose_enforcement(TargetDatabase& target, const Assignment& assignment);

// For one transaction.
class References {
 public:
  // Before any row changes, notes the keys that others refer to and that the load might remove.
  References(Database& database, const Assignment& assignment, const TableDefinition& table);

  // After the deletion, so that a new row that is given a freed key does not pass for the old one.
  // Throws `row_still_referenced`.
  void check_deleted();
  // After the last change. Throws that, or `constraint_violation`.
  void check();

 private:
  bool at_risk(const ForeignKey& referrer) const;
  void hold(const ForeignKey& referrer);
  void check_held(size_t index);
  void check_parents(const ForeignKey& reference, const std::string& among);
  void check_written();
  int64_t count_orphans();

  Database& database_;
  const Assignment& assignment_;
  const Plan& plan_;
  const TableDefinition& table_;
  bool enforced_;
  std::optional<int64_t> orphans_;  // Before any change, if a trigger could add to them unseen.
  std::vector<const ForeignKey*> held_;
};

}  // namespace waybill::sqlite
