#pragma once

#include <memory>
#include <string>
#include <vector>

namespace waybill::test {

// Values as the engine prints them, and "NULL" for NULL.
using Rows = std::vector<std::vector<std::string>>;

// A connection of the test's own, with which it can also keep a transaction or a lock open.
class Sql {
 public:
  virtual ~Sql() = default;

  // Runs any number of statements and returns the rows of the last. Throws the engine's error.
  virtual Rows query(const std::string& sql) = 0;

  // The first column of the first row.
  std::string value(const std::string& sql) { return query(sql).at(0).at(0); }
  // The first column of every row.
  std::vector<std::string> column(const std::string& sql);
};

// Throws if the server refuses.
std::unique_ptr<Sql> connect_postgres(const std::string& url);

// Makes the file if it is missing. Statements wait for locks.
std::unique_ptr<Sql> connect_sqlite(const std::string& path);

}  // namespace waybill::test
