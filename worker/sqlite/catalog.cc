#include "worker/sqlite/catalog.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "common/text/printable.h"
#include "worker/sqlite/types.h"

namespace waybill::sqlite {
namespace {

bool starts_without_case(const std::string& text, const std::string& prefix) {
  return sqlite3_strnicmp(text.c_str(), prefix.c_str(), static_cast<int>(prefix.size())) == 0;
}

// The name within the quotes, if all of `text` is one quoted identifier.
std::optional<std::string> unquote(std::string_view text) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return {};
  text = text.substr(1, text.size() - 2);
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && (++i == text.size() || text[i] != '"')) return {};
    name += text[i];
  }
  return name;
}

std::vector<TableColumn> read_columns(Database& database, const std::string& table) {
  const bool strict =
      database.integer("SELECT strict FROM pragma_table_list(?) WHERE schema = 'main'", table) != 0;
  // A primary key without an index of its own is the rowid, which SQLite gives to a NULL.
  const bool key_is_rowid =
      database.integer("SELECT count(*) FROM pragma_index_list(?, 'main') WHERE origin = 'pk'",
                       table) == 0;
  Statement row = database.query(
      "SELECT name, type, \"notnull\", dflt_value, pk, hidden "
      "FROM pragma_table_xinfo(?, 'main') WHERE hidden != 1 ORDER BY cid",
      table);
  std::vector<TableColumn> columns;
  while (row.step()) {
    const bool rowid = key_is_rowid && row.integer(4) != 0;
    columns.push_back({.name = row.text(0),
                       .type = declared_type(row.bytes(1), strict),
                       .not_null = row.integer(2) != 0 && !rowid,
                       .has_default = !row.null(3) || rowid,
                       .generated = row.integer(5) != 0});
  }
  return columns;
}

}  // namespace

// Even a reader opens it for writing: only so can SQLite roll back what a killed writer left, and
// remove the files that it makes to read a WAL database.
TargetDatabase::TargetDatabase(const Assignment& assignment)
    : Database(assignment.request.target.path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI,
               printable(assignment.request.target.name)) {
  wait_for_locks(assignment.limits.lock_timeout);
}

std::optional<TableDefinition> TargetDatabase::find_table(const std::string& name) {
  Statement found = query(
      "SELECT name, type, sql FROM main.sqlite_schema "
      "WHERE name = ? COLLATE NOCASE AND type != 'trigger'",
      name);
  if (!found.step()) return {};
  if (found.bytes(1) != "table") {
    throw Error(codes::bad_target,
                fmt::format("{} in {} is {}, not a table. Name a table with --table.", quote(name),
                            this->name(), found.bytes(1) == "view" ? "a view" : "an index"));
  }
  return TableDefinition{found.text(0), hash_bytes(found.bytes(2)).hex(),
                         read_columns(*this, found.text(0))};
}

std::string TargetDatabase::text_encoding() {
  Statement encoding = query("PRAGMA encoding");
  encoding.step();
  return encoding.text(0);
}

std::string table_name(const std::string& typed) {
  std::string name = typed;
  for (const std::string schema : {"main.", "\"main\"."}) {
    if (starts_without_case(typed, schema)) name = typed.substr(schema.size());
  }
  name = unquote(name).value_or(name);
  if (name.empty() || name.find('\0') != std::string::npos) {
    throw Error(codes::bad_usage,
                fmt::format("{} cannot name a table. Give a name with --table.", quote(typed)));
  }
  if (starts_without_case(name, "sqlite_") || starts_without_case(name, "_waybill_")) {
    throw Error(codes::bad_usage,
                fmt::format("the table name {} is reserved, like all that start with sqlite_ or "
                            "_waybill_. Give another with --table.",
                            quote(name)));
  }
  return name;
}

bool has_table(Database& database, const std::string& name) {
  return database.integer(
             "SELECT count(*) FROM main.sqlite_schema WHERE type = 'table' AND name = ?", name) !=
         0;
}

}  // namespace waybill::sqlite
