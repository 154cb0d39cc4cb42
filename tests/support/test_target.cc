#include "tests/support/test_target.h"

#include <ostream>
#include <stdexcept>

#include "tests/support/postgres_server.h"
#include "tests/support/scratch.h"

namespace waybill::test {
namespace {

using Names = std::vector<std::string>;

std::string only(const Names& stages) {
  if (stages.size() == 1) return stages.front();
  throw std::runtime_error("expected one stage, but found " + std::to_string(stages.size()));
}

std::string with_table(std::string sql, const std::string& table) {
  for (size_t at = 0; (at = sql.find("{}", at)) != std::string::npos; at += table.size()) {
    sql.replace(at, 2, table);
  }
  return sql;
}

class PostgresTestTarget : public TestTarget {
 public:
  std::string url() const override { return url_; }
  std::unique_ptr<Sql> connect() const override { return connect_postgres(url_); }

  Names tables() const override {
    return connect()->column(
        "SELECT tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_schema$)'"
        " AND tablename !~ '^_waybill_' ORDER BY 1");
  }

  Names stages() const override {
    return connect()->column(
        "SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND relname ~ '^_waybill_stage_'"
        " ORDER BY relname");
  }

  Rows query_stage(const std::string& sql) const override {
    return query(with_table(sql, only(stages())));
  }

 private:
  std::string url_ = PostgresServer::shared().url(PostgresServer::shared().create_database());
};

class SqliteTestTarget : public TestTarget {
 public:
  std::string url() const override { return folder_ / "target.db"; }
  std::unique_ptr<Sql> connect() const override { return connect_sqlite(url()); }

  Names tables() const override {
    if (!std::filesystem::exists(url())) return {};
    return connect()->column(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_waybill_*'"
        " AND name NOT GLOB 'sqlite_*' ORDER BY 1");
  }

  Names stages() const override {
    Names paths;
    for (const std::string& name : files_under(folder_.path())) {
      if (without_suffix(name) != "target.db") paths.push_back(folder_ / name);
    }
    return paths;
  }

  Rows query_stage(const std::string& sql) const override {
    Names files = stages();
    std::erase_if(files, [](const std::string& file) { return without_suffix(file) != file; });
    const std::unique_ptr<Sql> stage = connect_sqlite(only(files));
    return stage->query(with_table(
        sql, stage->value("SELECT format('\"%w\"', name) FROM sqlite_schema WHERE type = 'table'"
                          " AND name NOT IN ('_waybill_stage', '_waybill_receipts')")));
  }

 private:
  static std::string without_suffix(const std::string& name) {
    for (const std::string_view suffix : {"-journal", "-wal", "-shm"}) {
      if (name.ends_with(suffix)) return name.substr(0, name.size() - suffix.size());
    }
    return name;
  }

  Scratch folder_;
};

}  // namespace

std::ostream& operator<<(std::ostream& stream, Engine engine) {
  return stream << (engine == Engine::sqlite ? "Sqlite" : "Postgres");
}

std::unique_ptr<TestTarget> make_target(Engine engine) {
  if (engine == Engine::sqlite) return std::make_unique<SqliteTestTarget>();
  return std::make_unique<PostgresTestTarget>();
}

}  // namespace waybill::test
