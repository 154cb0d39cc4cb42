#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "worker/mssql/catalog.h"
#include "worker/publish/merged_rows.h"
#include "worker/publish/table.h"

// The SQL of staging and publishing, from a plan and the table's definition alone. The table is `t`
// and the stage `s`.
namespace waybill::mssql {

// Narrow text that is staged as nvarchar, and converted by the server at publication.
bool staged_wide(const Column& column, const Route& route);

std::string create_stage(const Plan& plan, const TableOptions& options, std::string_view stage);

// A batch that ends by selecting a count of rows, if it has a counter.
struct Step {
  std::string sql;
  uint64_t Written::* counter = nullptr;
  bool inserts_identity = false;
};

// What makes an existing table's columns as planned. Each step needs a batch of its own.
std::vector<Step> alter_table(const Plan& plan, const Definition& definition);

// `chosen_rows` of the stage, whose kOrderColumn is the chunk's ordinal × 2^32 + the row's number,
// and steps that leave only those in it. The last counts the others.
std::string chosen_of_stage(const Plan& plan, const TableOptions& options, std::string_view stage);
std::vector<Step> drop_duplicates(const Plan& plan, const TableOptions& options,
                                  std::string_view stage);

// Makes the missing table of the stage's rows, and then its key and indexes.
std::vector<Step> make_table(const Plan& plan, const TableOptions& options, std::string_view stage);

// Publishes into a table that exists.
std::vector<Step> fill_table(const Plan& plan, const TableOptions& options,
                             const Definition& definition, std::string_view stage);

// The columns by which rows are matched: those of --on, or in replacing, a key that others refer to
// and that the source has. None if rows are only deleted and added.
std::vector<std::string> matching_key(const Plan& plan, Mode mode, const Definition& definition);

// Pieces, for the checks around these statements.

std::string table_of(const Plan& plan);
bool is_loaded(const Plan& plan, const std::string& column);
bool all_loaded(const Plan& plan, const std::vector<std::string>& columns);
// Each name in brackets, in place of the {0} of `pattern`, with `separator` between them.
std::string each_name(const std::vector<std::string>& names, std::string_view pattern = "{0}",
                      std::string_view separator = ", ");
// The columns of `row`, as expressions.
std::vector<std::string> columns_of(std::string_view row, const std::vector<std::string>& names);
// The same for a row of the stage, with narrow text narrow again. Under a SQL collation it is
// compared by other rules than Unicode is: there 'ss' is not 'ß', and a hyphen counts.
std::vector<std::string> staged_columns(const Plan& plan, const std::vector<std::string>& names,
                                        std::string_view row = "s");
// A condition: each of `left` equals its fellow in `right`.
std::string all_equal(const std::vector<std::string>& left, const std::vector<std::string>& right);
// A condition: the row is one of those that the load replaces.
std::string in_scope(const Plan& plan, std::string_view row);

}  // namespace waybill::mssql
