#include "tests/support/sql.h"

#include <libpq-fe.h>
#include <sqlite3.h>

#include <stdexcept>

#include "tests/support/wait.h"

namespace waybill::test {
namespace {

class PostgresSql : public Sql {
 public:
  explicit PostgresSql(const std::string& url) : connection_(PQconnectdb(url.c_str()), PQfinish) {
    if (PQstatus(connection_.get()) != CONNECTION_OK) fail("connect");
    PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);
  }

  Rows query(const std::string& sql) override {
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result(
        PQexec(connection_.get(), sql.c_str()), PQclear);
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) fail(sql);
    Rows rows(PQntuples(result.get()));
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      for (int field = 0; field < PQnfields(result.get()); ++field) {
        const bool null = PQgetisnull(result.get(), row, field) != 0;
        rows[row].emplace_back(null ? "NULL" : PQgetvalue(result.get(), row, field));
      }
    }
    return rows;
  }

 private:
  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error(what + ": " + PQerrorMessage(connection_.get()));
  }

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_;
};

class SqliteSql : public Sql {
 public:
  explicit SqliteSql(const std::string& path) {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(path.c_str(), &opened);
    database_.reset(opened);
    if (status != SQLITE_OK) fail(path);
    sqlite3_busy_timeout(opened, std::chrono::milliseconds(kPatience).count());
  }

  Rows query(const std::string& sql) override {
    Rows rows;
    for (const char* rest = sql.c_str(); *rest != '\0';) {
      sqlite3_stmt* statement = nullptr;
      if (sqlite3_prepare_v2(database_.get(), rest, -1, &statement, &rest) != SQLITE_OK) fail(sql);
      if (statement == nullptr) continue;
      rows.clear();
      while (sqlite3_step(statement) == SQLITE_ROW) rows.push_back(row(statement));
      if (sqlite3_finalize(statement) != SQLITE_OK) fail(sql);
    }
    return rows;
  }

 private:
  static std::vector<std::string> row(sqlite3_stmt* statement) {
    std::vector<std::string> values;
    for (int field = 0; field < sqlite3_column_count(statement); ++field) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, field));
      values.push_back(text == nullptr ? "NULL"
                                       : std::string(text, sqlite3_column_bytes(statement, field)));
    }
    return values;
  }

  [[noreturn]] void fail(const std::string& what) const {
    throw std::runtime_error(what + ": " + sqlite3_errmsg(database_.get()));
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

}  // namespace

std::vector<std::string> Sql::column(const std::string& sql) {
  std::vector<std::string> values;
  for (const std::vector<std::string>& row : query(sql)) values.push_back(row.at(0));
  return values;
}

std::unique_ptr<Sql> connect_postgres(const std::string& url) {
  return std::make_unique<PostgresSql>(url);
}

std::unique_ptr<Sql> connect_sqlite(const std::string& path) {
  return std::make_unique<SqliteSql>(path);
}

}  // namespace waybill::test
