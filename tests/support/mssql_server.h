#pragma once

#include <memory>
#include <string>

#include "tests/support/sql.h"

// The tests start no SQL Server. They use the one in WAYBILL_TEST_MSSQL_URL, which holds the
// password of a login that may create databases, and are skipped without it.
namespace waybill::test {

inline constexpr const char* kNoMssqlServer = "WAYBILL_TEST_MSSQL_URL names no SQL Server";

// Empty if there is none.
std::string mssql_url();

// Throws if the server refuses.
std::unique_ptr<Sql> connect_mssql(const std::string& url, const std::string& program = "tests");

// An empty database, waybill_test_ and some random digits, that is dropped at the end. Without a
// server it is nothing.
class MssqlDatabase {
 public:
  MssqlDatabase();
  MssqlDatabase(MssqlDatabase&&) = delete;
  ~MssqlDatabase();

  const std::string& url() const { return url_; }

 private:
  std::string name_;
  std::string url_;
};

}  // namespace waybill::test
