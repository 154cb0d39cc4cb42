#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/bcp/format_file.h"
#include "common/protocol/worker_messages.h"

// A table is three files in the target's directory. It exists if NAME.bcp does.
namespace waybill::bcp {

struct TableFiles {
  std::string name;      // Without an extension, and with any schema.
  std::string sql_name;  // In brackets.
  std::string data;      // This and the next two are paths.
  std::string format;
  std::string sql;
};

// Throws `bad_usage` for a name that no file can have.
TableFiles table_files(const LoadRequest& request);

// The content of NAME.fmt and NAME.sql.
struct Definition {
  std::string format;
  std::string sql;

  bool operator==(const Definition&) const = default;
  std::string fingerprint() const;
};

// `columns` have their names, fields, collations and `not_null`.
Definition define_table(const TableFiles& files, const std::vector<FileField>& columns,
                        const Plan& plan);

// Undoes `define_table`. Nothing if the files are not as it writes them, or do not agree.
std::optional<std::vector<FileField>> defined_columns(const Definition& definition);

// As it is on the disk. What is missing, or is no small regular file, is empty.
Definition read_definition(const TableFiles& files);

// The one that the load's rows are encoded for.
Definition planned_definition(const Plan& plan);
void plan_definition(Plan& plan, const Definition& definition);

}  // namespace waybill::bcp
