#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/protocol/worker_messages.h"
#include "worker/publish/table.h"
#include "worker/sqlite/catalog.h"

// The SQL of publication, for `waybill plan` to print and the publisher to run. The stage is
// attached as `stage`; a row of it is `s`, and a row of the table `t`.
namespace waybill::sqlite {

enum class Effect : uint8_t { prepares, deletes, updates, inserts, upserts };

struct Step {
  Effect effect = Effect::prepares;
  std::string verb;  // INSERT or UPDATE, if it writes rows of the stage.
  std::string head;
  Names conditions;
  std::string tail;
  // Any failure may end the transaction, which spares SQLite a journal for the statement.
  bool may_roll_back = false;

  std::string sql() const;
  // For only those rows of the stage, and undoing only itself if it fails.
  std::string sql_where(const std::string& condition) const;
};

// The function with which an upsert counts the rows that it updates.
inline constexpr const char* kTally = "_waybill_tally";

// What a merge has found of its keys.
struct MergeKeys {
  bool repeated = false;   // The stage has one more than once.
  bool respelled = false;  // The table has one in another spelling.
};

// Everything up to the indexes of a new table.
std::vector<Step> publication_steps(const LoadRequest& request, const Plan& plan,
                                    const std::optional<TableDefinition>& table, MergeKeys keys);

// For after those steps.
Comparison compare_rows(const Plan& plan, const std::optional<TableDefinition>& table,
                        MergeKeys keys);

// With a column's name after it, a plan's note of the collation that it has in the merge key.
inline constexpr const char* kCollationNote = "collation ";

// `chosen_rows` of a stage, whose table is quoted.
std::string chosen_of_stage(const Plan& plan, const TableOptions& options,
                            const std::string& stage);

// The indexes of a new table, under names that `database`, if there is one, has not taken.
Names index_statements(const Plan& plan, Database* database);

// The table that holds the rows: in a stage, which has no key, or in a target that lacks it.
std::string create_table(const Plan& plan, bool with_key);

// The key by which `replace` and `window` keep the rows that others refer to, if the source has it.
const UniqueKey* kept_key(const Plan& plan, const TableDefinition& table);

RowKey merge_key(const Plan& plan, const std::optional<TableDefinition>& table);

// Whether the stage has all of these columns.
bool stages(const Plan& plan, const Names& columns);

// A name for the stage's rowid, which is the order of the source. Nothing if columns have them all.
std::string rowid_name(const Plan& plan);

// `prefix"a", prefix"b"`.
std::string name_list(std::string_view prefix, const Names& columns);

// `s."a" COLLATE "NOCASE", s."b"`: the stage's columns, compared as the table compares them.
std::string staged_key(const RowKey& key);

// The condition that the key of `s` is among the rows `t` of `from`. It reads those once, whatever
// indexes they have.
std::string key_among(const RowKey& key, const std::string& from);

std::string analyze(const Plan& plan);

}  // namespace waybill::sqlite
