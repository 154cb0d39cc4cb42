// `waybill audit` of tables that Waybill did not make.

#include <fmt/core.h>

#include <future>

#include "common/location/target_location.h"
#include "tests/support/wait.h"
#include "tests/system/postgres_fixture.h"
#include "worker/postgres/postgres.h"

namespace waybill::test::snapshots {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

class PostgresSnapshot : public PostgresLoad {
 protected:
  PostgresSnapshot() {
    query(
        "CREATE TABLE plain AS SELECT n AS id, 'row ' || n AS note FROM generate_series(1, 3000) n;"
        "CREATE TABLE parted (id int, note text) PARTITION BY RANGE (id);"
        "CREATE TABLE few PARTITION OF parted FOR VALUES FROM (1) TO (10);"
        "CREATE TABLE many (note text, id int);"
        "ALTER TABLE parted ATTACH PARTITION many FOR VALUES FROM (10) TO (5000);"
        "INSERT INTO parted TABLE plain");
    digest = audit("plain").at("digest");
  }

  Json audit(const std::string& table, const Arguments& flags = {}, int status = 0) const {
    return sandbox.json(with({"audit", url, "--table", table}, flags), status);
  }

  void expect_as_plain(const std::string& table, const Arguments& flags = {}) const {
    const Json report = audit(table, with({"--audit-on", "both", "--expect", digest}, flags));
    EXPECT_THAT(report.at("audit").at("arms"), SizeIs(2)) << table;
    for (const Json& arm : report.at("audit").at("arms")) EXPECT_GT(arm.at("rows"), 0) << table;
  }

  std::string digest;
};

TEST_F(PostgresSnapshot, TheSameRowsHaveTheSameDigestHoweverTheyAreKept) {
  expect_as_plain("parted");
  query(
      "CREATE TABLE parent (id bigint, gone int, note varchar(20)); ALTER TABLE parent DROP gone;"
      "CREATE TABLE child (more int) INHERITS (parent);"
      "INSERT INTO parent SELECT * FROM plain WHERE id % 2 = 0;"
      "INSERT INTO child SELECT *, 1 FROM plain WHERE id % 2 = 1;"
      "CREATE TABLE \"Odd \"\"one\" (\"{0}\" int, v0 text GENERATED ALWAYS AS ('row ' || "
      "\"{0}\"::text)"
      " STORED, at timestamptz DEFAULT now());"
      "INSERT INTO \"Odd \"\"one\" SELECT id FROM plain");
  expect_as_plain("parent");
  expect_as_plain("Odd \"one", {"--columns", "{0},v0", "--check", "count(at) = 3000"});
}

TEST_F(PostgresSnapshot, BothArmsReadTheRowsOfOneInstant) {
  sandbox.set_faults("importer.after_snapshot=hold");
  Process running =
      sandbox.start({"audit", url, "--table", "parted", "--audit-on", "both", "--expect", digest});
  query("CREATE TABLE late AS SELECT 5000 AS id, 'row' AS note");
  sandbox.wait_for_hold("importer.after_snapshot");
  query(
      "UPDATE parted SET note = 'changed'; DELETE FROM few;"
      "ALTER TABLE parted ATTACH PARTITION late DEFAULT");
  sandbox.release("importer.after_snapshot");
  const Outcome outcome = running.wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(error_of(audit("parted", {"--expect", digest}, 3)), StartsWith("digest_mismatch"));
  wait_until([&] {
    return query(
               "SELECT FROM pg_stat_activity WHERE application_name ~ '^waybill'"
               " AND datname = current_database()")
        .empty();
  });
}

TEST_F(PostgresSnapshot, ARoleNeedsOnlyToSeeEveryRow) {
  const std::string role = become("reader");
  query("ALTER ROLE " + role + " SET default_transaction_read_only = on");
  EXPECT_THAT(error_of(audit("parted", {}, 1)),
              AllOf(StartsWith("permission_denied"), HasSubstr("GRANT SELECT")));
  query("GRANT SELECT ON parted TO " + role);
  expect_as_plain("parted");

  query("ALTER TABLE parted ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON parted USING (id > 1)");
  EXPECT_THAT(error_of(audit("parted", {}, 1)), HasSubstr("row security may hide rows"));
  query("ALTER POLICY p ON parted USING (true)");
  expect_as_plain("parted");
  EXPECT_EQ(value("SELECT count(*) FROM pg_class WHERE relname ~ '^_waybill'"), "0");
}

TEST_F(PostgresSnapshot, AnInterruptEndsAStatementThatWouldGoOn) {
  Assignment assignment{.job = "job"};
  assignment.request.target = locate_target(url).spec;
  assignment.request.table.name = "plain";
  assignment.limits.lock_timeout = INT32_MAX;
  const auto target = postgres::make_target(assignment);
  const auto rival = connect_postgres(url);
  rival->query("BEGIN; LOCK TABLE plain");
  auto taking = std::async(std::launch::async, [&] { target->take_snapshot(); });
  wait_until([&] { return !query("SELECT FROM pg_locks WHERE NOT granted").empty(); });
  target->interrupt();
  EXPECT_THAT([&] { taking.get(); }, testing::ThrowsMessage<Error>(HasSubstr("57014")));
  rival->query("COMMIT");
  EXPECT_THAT(target->take_snapshot().plan.encoding.columns, SizeIs(2));
}

TEST_F(PostgresSnapshot, RefusesWhatIsNotWhollyATable) {
  query(
      "CREATE VIEW seen AS TABLE plain;"
      "CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;"
      "CREATE FOREIGN TABLE far PARTITION OF parted DEFAULT SERVER nowhere");
  EXPECT_THAT(error_of(audit("seen", {}, 2)), HasSubstr("is a view"));
  EXPECT_THAT(error_of(audit("parted", {}, 2)), HasSubstr("foreign table \"far\""));
  EXPECT_THAT(error_of(audit("absent", {}, 2)), StartsWith("table_missing"));
}

}  // namespace
}  // namespace waybill::test::snapshots
