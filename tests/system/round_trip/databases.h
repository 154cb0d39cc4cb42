#pragma once

#include <sqlite3.h>

#include <array>
#include <charconv>
#include <memory>
#include <stdexcept>

#include "tests/support/sql.h"
#include "tests/system/round_trip/table.h"

// The table `t` in SQLite and PostgreSQL, written and read by SQL of the test's own.
namespace waybill::test::round_trip {

// What a value that is stored as text stands for. Numbers and bytes should not be.
inline std::string from_text(const Field& field, const std::string& text) {
  const bool fits = field.sort == Sort::text || field.sort == Sort::uuid;
  if (field.outgrows_double()) return trim_fraction(text);
  return fits ? text : "the text " + text;
}

// From ISO 8601, where an instant ends in `utc`.
inline std::string from_iso(const Field& field, std::string text, std::string_view utc) {
  if (field.sort == Sort::date) return text;
  if (field.sort == Sort::instant && !text.ends_with(utc)) return "without a zone: " + text;
  if (field.sort == Sort::instant) text.resize(text.size() - utc.size());
  std::ranges::replace(text, 'T', ' ');
  return pad_fraction(text, std::max<int>(6, static_cast<int>(text.size() - text.rfind(':')) - 4));
}

inline bool is_time(Sort sort) { return sort >= Sort::date && sort <= Sort::instant; }

inline std::string sql_type(const Field& field, bool sqlite) {
  switch (field.sort) {
    case Sort::boolean: return "boolean";
    case Sort::integer: return fmt::format("int{}", field.size / 8);
    case Sort::decimal:
      if (sqlite && field.outgrows_double()) return "text";
      return field.size == 30 ? "numeric" : fmt::format("numeric({},{})", field.size, field.scale);
    case Sort::real: return fmt::format("float{}", field.size / 8);
    case Sort::text: break;
    case Sort::bytes: return sqlite ? "blob" : "bytea";
    case Sort::date: return "date";
    case Sort::time: return "time";
    case Sort::timestamp: return "timestamp";
    case Sort::instant: return "timestamptz";
    case Sort::uuid: return "uuid";
  }
  return "text";
}

inline std::string create_table(const Table& table, bool sqlite) {
  std::vector<std::string> columns;
  for (const Field& field : table) columns.push_back(field.name + ' ' + sql_type(field, sqlite));
  return fmt::format("CREATE TABLE t ({})", fmt::join(columns, ", "));
}

inline void write_postgres(Sql& sql, const Table& table) {
  std::vector<std::string> rows;
  for (size_t row = 0; row < table[0].values.size(); ++row) {
    std::vector<std::string> values;
    for (const Field& field : table) {
      const Value& value = field.values[row];
      values.push_back(
          value ? fmt::format("$v${}{}$v$", field.sort == Sort::bytes ? "\\x" : "", *value)
                : "NULL");
    }
    rows.push_back(fmt::format("({})", fmt::join(values, ",")));
  }
  sql.query(fmt::format("SET TimeZone = UTC; {}; INSERT INTO t VALUES {}",
                        create_table(table, false), fmt::join(rows, ",")));
}

inline Values read_postgres(Sql& sql, const Field& field) {
  Values values;
  for (const auto& row :
       sql.query(fmt::format("SET TimeZone = UTC; SET DateStyle = ISO; SET extra_float_digits = 3;"
                             "SELECT {0}, {0} IS NULL, pg_typeof({0}) FROM t ORDER BY t.id",
                             field.name))) {
    const std::string& text = row[0];
    const std::string& type = row[2];
    if (row[1] == "t") {
      values.emplace_back();
    } else if (type == "text") {
      values.emplace_back(from_text(field, text));
    } else if (is_time(field.sort)) {
      values.emplace_back(from_iso(field, text, "+00"));
    } else if (type == "boolean") {
      values.emplace_back(text == "t" ? "1" : "0");
    } else if (type == "bytea") {
      values.emplace_back(text.substr(2));
    } else {
      values.emplace_back(field.sort == Sort::real ? spell_real(text) : trim_fraction(text));
    }
  }
  return values;
}

// SQL's text would not carry every double exactly, so this binds and reads them as they are.
class SqliteStatement {
 public:
  SqliteStatement(const std::string& path, const std::string& sql) {
    sqlite3* database = nullptr;
    sqlite3_open(path.c_str(), &database);
    database_.reset(database);
    sqlite3_exec(database, "PRAGMA synchronous = OFF", nullptr, nullptr, nullptr);
    sqlite3_stmt* statement = nullptr;
    if (sqlite3_prepare_v2(database, sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
    statement_.reset(statement);
  }

  sqlite3_stmt* get() const { return statement_.get(); }
  bool step() const {
    const int status = sqlite3_step(get());
    if (status != SQLITE_ROW && sqlite3_reset(get()) != SQLITE_OK) fail();
    return status == SQLITE_ROW;
  }

 private:
  [[noreturn]] void fail() const { throw std::runtime_error(sqlite3_errmsg(database_.get())); }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_{nullptr, sqlite3_finalize};
};

inline void bind_value(sqlite3_stmt* insert, int place, const Field& field, std::string text) {
  const bool fraction = field.sort == Sort::real || (field.scale > 0 && !field.outgrows_double());
  if (field.sort == Sort::instant) text += 'Z';
  if (field.sort == Sort::bytes) text = bytes_of(text);
  const auto size = static_cast<int>(text.size());
  if (fraction) {
    sqlite3_bind_double(insert, place, real_of(text));
  } else if (field.sort == Sort::bytes) {
    sqlite3_bind_blob(insert, place, text.data(), size, SQLITE_TRANSIENT);
  } else {
    sqlite3_bind_text(insert, place, text.data(), size, SQLITE_TRANSIENT);
  }
}

inline void write_sqlite(const std::string& path, const Table& table) {
  SqliteStatement(path, create_table(table, true)).step();
  const SqliteStatement insert(path, fmt::format("INSERT INTO t VALUES ({})",
                                                 fmt::join(std::string(table.size(), '?'), ",")));
  for (size_t row = 0; row < table[0].values.size(); ++row) {
    sqlite3_clear_bindings(insert.get());
    int place = 0;
    for (const Field& field : table) {
      ++place;
      if (const Value& value = field.values[row]) bind_value(insert.get(), place, field, *value);
    }
    insert.step();
  }
}

inline Value sqlite_value(sqlite3_stmt* select, const Field& field) {
  const int type = sqlite3_column_type(select, 0);
  if (type == SQLITE_NULL) return std::nullopt;
  if (type == SQLITE_INTEGER) return std::to_string(sqlite3_column_int64(select, 0));
  if (type == SQLITE_FLOAT) {
    const double number = sqlite3_column_double(select, 0);
    if (field.sort == Sort::real) return fmt::to_string(number);
    std::array<char, 400> digits{};
    return std::string(
        digits.data(),
        std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr);
  }
  const auto* data = static_cast<const char*>(sqlite3_column_blob(select, 0));
  const std::string bytes(data == nullptr ? "" : data, sqlite3_column_bytes(select, 0));
  if (type == SQLITE_BLOB) return (field.sort == Sort::bytes ? "" : "the blob ") + hex_of(bytes);
  return is_time(field.sort) ? from_iso(field, bytes, "Z") : from_text(field, bytes);
}

inline Values read_sqlite(const std::string& path, const Field& field) {
  const SqliteStatement select(path, fmt::format("SELECT {} FROM t ORDER BY id", field.name));
  Values values;
  while (select.step()) values.push_back(sqlite_value(select.get(), field));
  return values;
}

}  // namespace waybill::test::round_trip
