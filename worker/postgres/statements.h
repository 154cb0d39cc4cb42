#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/worker_messages.h"

// The SQL that makes a plan's stage and table: what a load runs and `waybill plan` shows. `stage`
// is quoted.
namespace waybill::postgres {

using Names = std::vector<std::string>;

// Numbers the stage's rows in the source's order, where --on-duplicate needs it.
inline constexpr std::string_view kOrderColumn = "_waybill_order";

// Each item as `spell` gives it, between separators.
template <typename Items, typename Spell>
std::string join(const Items& items, std::string_view separator, Spell spell) {
  std::string list;
  bool first = true;
  for (const auto& item : items) {
    list.append(first ? "" : separator).append(spell(item));
    first = false;
  }
  return list;
}

// Quoted, between commas.
std::string name_list(const Names& names);

std::string table_of(const Plan& plan);

// Where the plan has the column, if the source gives it.
std::optional<size_t> find_column(const Plan& plan, std::string_view name);
bool supplies(const Plan& plan, const Names& columns);

// Whether the source can give once more the chunks that a crash of the server loses.
bool can_read_again(const LoadRequest& request);
bool keeps_source_order(const LoadRequest& request);

// Whether the stage has a new table's very columns and schema, and so can become it.
bool stage_can_become_table(const LoadRequest& request, const Plan& plan);

std::string create_stage(const LoadRequest& request, const Plan& plan, std::string_view stage);
std::string copy_to_stage(const Plan& plan, std::string_view stage);
std::string rename_stage(const Plan& plan, std::string_view stage);

std::string create_table(const Plan& plan);
// For a new table, once its rows are in.
std::vector<std::string> build_indexes(const Plan& plan);
// Empty unless the plan adds or widens a column.
std::string alter_table(const Plan& plan);
std::string analyze_table(const Plan& plan);

}  // namespace waybill::postgres
