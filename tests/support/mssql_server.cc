#include "tests/support/mssql_server.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "common/digest/digest.h"
#include "common/location/mssql_location.h"
#include "common/tds/connection.h"
#include "common/tds/errors.h"
#include "tests/support/wait.h"

namespace waybill::test {
namespace {

class MssqlSql : public Sql {
 public:
  MssqlSql(const TargetLocation& location, const std::string& program)
      : connection_(location.spec, location.secrets.settings, program) {}

  Rows query(const std::string& sql) override {
    Rows rows;
    for (const auto& values : connection_.run(sql).values) {
      auto& row = rows.emplace_back();
      for (const auto& value : values) row.push_back(value.value_or("NULL"));
    }
    return rows;
  }

 private:
  tds::Connection connection_;
};

}  // namespace

std::string mssql_url() {
  const char* url = std::getenv("WAYBILL_TEST_MSSQL_URL");
  return url != nullptr ? url : "";
}

std::unique_ptr<Sql> connect_mssql(const std::string& url, const std::string& program) {
  return std::make_unique<MssqlSql>(locate_mssql(url), program);
}

MssqlDatabase::MssqlDatabase() : name_("waybill_test_" + random_hex(6)), url_(mssql_url()) {
  if (url_.empty()) return;
  connect_mssql(url_)->query("CREATE DATABASE " + name_);
  const size_t start = url_.find('/', url_.find('@')) + 1;
  url_.replace(start, std::min(url_.find('?'), url_.size()) - start, name_);
}

MssqlDatabase::~MssqlDatabase() {
  if (url_.empty()) return;
  try {
    const std::unique_ptr<Sql> server = connect_mssql(mssql_url());
    wait_until(
        [&] {
          try {
            server->query("DROP DATABASE " + name_);
            return true;
          } catch (const tds::ServerError&) {
            return false;  // The server has yet to miss the processes that were killed.
          }
        },
        "the end of the database's sessions");
  } catch (const std::exception& error) {
    ADD_FAILURE() << "cannot drop " << name_ << ": " << error.what();
  }
}

}  // namespace waybill::test
