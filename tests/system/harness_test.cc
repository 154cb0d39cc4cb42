// What every other system test takes on trust.

#include <gmock/gmock.h>

#include "tests/support/postgres_server.h"
#include "tests/support/sandbox.h"

namespace waybill::test {
namespace {

TEST(Harness, AChildsInputOutputAndStatusAreKept) {
  Process child({"sh", "-c", "cat; test -t 2 && echo $WORD >&2; exit 7"},
                {.environment = {{"WORD", "terminal"}}, .pipe_input = true, .terminal = true});
  ASSERT_TRUE(child.write("fed"));
  child.close_input();
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(outcome.out, "fed");
  EXPECT_EQ(outcome.err, "terminal\r\n");
}

TEST(Harness, TheServerKeepsItsRowsThroughACrashAndChecksPasswords) {
  PostgresServer& server = PostgresServer::shared();
  const std::string database = server.create_database();
  server.create_password_role("clerk", "right");
  connect_postgres(server.url(database, "clerk:right"))
      ->query("CREATE TABLE t AS SELECT 1, NULL AS b");
  server.restart(SIGQUIT);
  EXPECT_EQ(connect_postgres(server.url(database))->query("TABLE t"), (Rows{{"1", "NULL"}}));
  EXPECT_THROW(connect_postgres(server.url(database, "clerk:wrong")), std::runtime_error);
}

TEST(Harness, TheConformanceSuiteAlsoRunsOnPostgres18) {
  if (postgres_18_programs().empty()) GTEST_SKIP() << kNoPostgres18;
  EXPECT_THAT(engines_for("tests/system/conformance_modes_test.cc"),
              testing::Contains(Engine::postgres18));
  EXPECT_THAT(make_target(Engine::postgres18)->value("SHOW server_version"),
              testing::StartsWith("18."));
}

using HarnessTarget = EachTarget;

TEST_P(HarnessTarget, StartsEmpty) {
  EXPECT_THAT(target->tables(), testing::IsEmpty());
  target->query("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2)");
  EXPECT_THAT(target->tables(), testing::ElementsAre("t"));
  EXPECT_EQ(target->count("t"), 2);
  EXPECT_THAT(target->stages(), testing::IsEmpty());
}

FOR_EACH_TARGET(HarnessTarget);

TEST(Harness, TheFileSeamReachesTheWritesAndSyncsOfSqlite) {
  Sandbox sandbox;
  sandbox.start_daemon();
  const std::string file = sandbox.write("t.csv", make_csv(10));
  for (const auto& [point, code] :
       {std::pair{"file.write", "disk_full"}, {"file.sync", "io_error"}}) {
    // A load's first write is the journal's.
    sandbox.set_faults(std::string(point) + "=trigger");
    EXPECT_EQ(sandbox.json({"load", file, "t.db"}, 1).at("error").at("code"), code);
    EXPECT_GE(sandbox.hits(point), 1);
  }
}

}  // namespace
}  // namespace waybill::test
