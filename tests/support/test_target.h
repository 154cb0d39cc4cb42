#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/sql.h"

namespace waybill::test {

enum class Engine : uint8_t { sqlite, postgres };

std::ostream& operator<<(std::ostream& stream, Engine engine);

// An empty database to load into, seen from outside Waybill. Each call makes its own connection.
class TestTarget {
 public:
  virtual ~TestTarget() = default;

  // What to give `waybill` as TARGET.
  virtual std::string url() const = 0;
  // For SQLite this makes the file, and so does `query`.
  virtual std::unique_ptr<Sql> connect() const = 0;
  // Sorted, and without Waybill's own.
  virtual std::vector<std::string> tables() const = 0;
  // Tables in PostgreSQL. In SQLite, the paths of the files beside the target, but for its own
  // -journal, -wal and -shm.
  virtual std::vector<std::string> stages() const = 0;
  // Runs SQL where the one stage is, with each `{}` replaced by the table that holds its rows.
  virtual Rows query_stage(const std::string& sql) const = 0;

  Rows query(const std::string& sql) const { return connect()->query(sql); }
  std::string value(const std::string& sql) const { return connect()->value(sql); }
  int64_t count(const std::string& table) const {
    return std::stoll(value("SELECT count(*) FROM " + table));
  }
};

// A database on the shared server, or target.db (not yet made) in a scratch folder of its own.
std::unique_ptr<TestTarget> make_target(Engine engine);

}  // namespace waybill::test
