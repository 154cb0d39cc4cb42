#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "worker/postgres/catalog.h"
#include "worker/postgres/statements.h"

// The SQL that moves a stage's rows into its table. In all of it `t` is the table and `s` the
// stage.
namespace waybill::postgres {

// A column of the stage as the table's type. The cast has no length, since one that has cuts in
// silence; the assignment checks instead.
std::string staged_value(const Plan& plan, std::string_view column, std::string_view alias = "s");

// The table as `t`, for a FROM.
std::string rows_of(const Plan& plan, const Definition& definition);

// Whether a row of the table is one that the load replaces: `true` unless there is a window.
std::string in_scope(const Plan& plan, std::string_view alias = "t");

// With a column's name after it, a plan's note of the operator by which its type is equal, if the
// search path may lack that.
inline constexpr const char* kEqualsNote = "equals ";

// That `s` and `t` agree in these columns.
std::string same_key(const Plan& plan, const Names& key);

// How old rows are paired with new ones.
struct Pairing {
  Names key;                 // If it is empty, none are.
  Names reset;               // Columns that the source lacks and that go back to their defaults.
  bool all_at_once = false;  // Rows refer to each other, so a foreign key must see every change.
};

struct RowStatement {
  enum class Counts : uint8_t { deleted, updated, inserted, all };  // `all` selects the three.
  Counts counts;
  std::string sql;
};

std::vector<RowStatement> row_statements(Mode mode, const Plan& plan, std::string_view stage,
                                         const Definition& definition, const Pairing& pairing);

// `chosen_rows` of the stage, and a statement that leaves only those in it.
std::string chosen_of_stage(const Plan& plan, const TableOptions& options, std::string_view stage);
std::string drop_duplicates(const Plan& plan, const TableOptions& options, std::string_view stage);

}  // namespace waybill::postgres
