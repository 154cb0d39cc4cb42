#include <gmock/gmock.h>

#include "common/error/error.h"
#include "common/location/mssql_location.h"
#include "common/tds/connection.h"
#include "tests/support/sandbox.h"
#include "tests/system/mssql_login_mock.h"

namespace waybill::test::mssql_login {
namespace {

using testing::HasSubstr;

// The failure of a session that runs one statement, if it has one.
Failure session_with(const LoginMock& server) {
  const TargetLocation location = locate_mssql(server.url());
  try {
    tds::Connection(location.spec, location.secrets.settings, "test").run("SELECT salary");
  } catch (const Error& error) {
    return error.failure();
  }
  return {};
}

TEST(MssqlLogin, AServerThatEncryptsOnlyTheLoginIsSentNoSql) {
  const LoginMock server([](int connection) { return Greeting{.encrypts_all = connection > 0}; });
  const Failure failure = session_with(server);
  EXPECT_EQ(failure.code, "login_failed");
  EXPECT_THAT(failure.message, HasSubstr("encrypts only the login"));
  EXPECT_THAT(server.sql(), testing::Not(HasSubstr("salary")));

  EXPECT_EQ(session_with(server).message, "");
  EXPECT_THAT(server.sql(), HasSubstr("salary"));
}

TEST(MssqlLogin, ADatabaseThatCannotBeOpenedIsWaitedForOnlyIfItOnceWas) {
  const LoginMock server(
      [](int connection) { return Greeting{.error = connection == 1 ? 0 : 4060}; });
  EXPECT_EQ(session_with(server).code, "login_failed");
  EXPECT_EQ(session_with(server).message, "");
  EXPECT_TRUE(session_with(server).transient());
}

TEST(MssqlLogin, APausedDatabaseIsTriedAgainAndAWrongPasswordIsNot) {
  const LoginMock server(
      [](int connection) { return Greeting{.error = connection < 2 ? 40613 : 18456}; });
  const Sandbox sandbox;
  const Json report = sandbox.json({"load", sandbox.write("t.csv", make_csv(1)), server.url()}, 1);
  EXPECT_EQ(report.at("error").at("code"), "login_failed");
  EXPECT_EQ(server.connections(), 3);
}

TEST(MssqlLogin, ARedirectThatFailsNamesThePolicyThatAvoidsIt) {
  const LoginMock server([](int) { return Greeting{.redirects = true}; });
  EXPECT_THAT(session_with(server).message, HasSubstr("policy to Proxy"));
  EXPECT_EQ(server.connections(), 2);
}

}  // namespace
}  // namespace waybill::test::mssql_login
