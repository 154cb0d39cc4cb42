#include "tests/support/postgres_server.h"
#include "tests/system/database_fixture.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kEveryType = R"(
CREATE TABLE t (
  id int, part smallint, big bigint NOT NULL, yes boolean, f4 real, f8 float8, n numeric,
  fixed numeric(38,10), cash money, words text, brief varchar(3), padded char(4), raw bytea, day date,
  clock time, naive timestamp(3), zoned timestamptz, key uuid, doc json, docb jsonb, span interval,
  list int[], host inet, zoned_clock timetz, bits varbit, PRIMARY KEY (part, id));)";

constexpr const char* kEveryValue = R"(
INSERT INTO t (id, part, big) VALUES (1, 1, 0);
INSERT INTO t VALUES
 (2, -32768, -9223372036854775808, true, 0.1, 0.1, 1.500, 1234567890123456789012345678.0123456789,
  1234.5, '', '', '', '', '0001-01-01', '00:00', '1999-12-31 23:59:59.999',
  '2026-03-29 02:30:00.000001+05:45', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a": 1,  "a": 2}',
  '{"a": [1.10, null]}', '-1 mon 2 days -03:00:00.5', '{1,NULL}', '10.0.0.1', '09:30+02', '101'),
 (3, 32767, 9223372036854775807, false, 3.4028235e38, 5e-324, -0.00000000000000000000000000000000000000001234,
  -0.0000000001, -0.01, E'é😀\n\\x00', '007', ' a', '\x00ff5c78', '9999-12-31', '23:59:59.999999',
  '0001-01-01', '9999-12-31 23:59:59.999999Z', NULL, 'null', '""', '0', '{}', '::1/64', NULL, NULL),
 (4, 1, 1, NULL, 'Infinity', '-Infinity', 1e40, 10000, 0, 'NULL', NULL, NULL, '\x31', NULL, NULL, NULL,
  NULL, NULL, '1', '1.0', NULL, NULL, NULL, NULL, NULL);)";

constexpr const char* kRowsOfT = "SELECT t::text FROM t ORDER BY id";

class PostgresSource : public DatabaseFixture {
 protected:
  std::string readers() const {
    return source->value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
        "AND application_name = 'waybill source'");
  }
  void wait_for_reader(const std::string& event) const {
    wait_until([&] {
      return !source
                  ->query(
                      "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
                      "wait_event = '" +
                      event + "'")
                  .empty();
    });
  }
};

TEST_F(PostgresSource, ATableArrivesInPostgresWithItsDefinitionAndEveryValue) {
  source->query(std::string(kEveryType) + kEveryValue + R"(
INSERT INTO t (id, part, big, f4, f8, n, fixed, day, clock, naive, zoned, bits) VALUES
 (5, 1, 1, 'NaN', '-0', 'NaN', 'NaN', 'infinity', '24:00', '-infinity', 'infinity', ''),
 (6, 1, 1, 1e-45, 1e22, '-Infinity', 0, '0044-03-15 BC', NULL, '4713-01-01 01:02:03.5 BC', '294276-12-31 23:59:59Z', NULL),
 (7, 1, 1, 16777216, 100000, 0.00, 1, '5874897-12-31', NULL, '10000-01-01', '0001-12-31 23:59:59Z BC', NULL);
INSERT INTO t (id, part, big, n, f8, zoned) SELECT i, 2, i, round((i * 7919 % 20011 - 9000) * 10::numeric ^ (i % 23 - 11), i % 13),
  exp(i / 7.0 - 100), timestamptz '2000-01-01Z' + (i - 500) * interval '211 days 1.234567 seconds' FROM generate_series(10, 999) i)");
  EXPECT_EQ(copy({"--source-table", "t"}).at("rows"), 997);
  expect_same(kRowsOfT);
  expect_same(
      "SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute "
      "WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum");
  expect_same(
      "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass AND "
      "contype = 'p'");
}

TEST_F(PostgresSource, ATableComesBackEqualFromSqlite) {
  source->query(std::string(kEveryType) + kEveryValue);
  // As a number, 1.500 would come back as 1.5.
  sandbox.json({"load", source->url(), "between.db", "--source-table", "t", "--type", "n=text"});
  target->query(kEveryType);
  sandbox.json({"load", "between.db", target->url(), "--source-table", "t", "--mode", "append"});
  expect_same(kRowsOfT);

  source->query("UPDATE t SET f8 = 'NaN' WHERE id = 3");
  target = make_target(Engine::sqlite);
  EXPECT_THAT(refused({"--source-table", "t"}, 3, "invalid_value"),
              testing::AllOf(HasSubstr("f8"), HasSubstr("--type")));
  copy({"--source-table", "t", "--table", "u", "--null-in", "f8=NaN"});
  EXPECT_EQ(target->value("SELECT f8 FROM u WHERE id = 3"), "NULL");
  copy({"--source-table", "t", "--type", "f8=text"});
  EXPECT_EQ(target->value("SELECT f8 FROM t WHERE id = 3"), "NaN");
}

TEST_F(PostgresSource, ATableComesBackEqualFromBcpFiles) {
  source->query(std::string(kEveryType) + kEveryValue);
  // Those that SQL Server's types hold. In them a decimal of any size has ten places.
  const std::string columns =
      "id,part,big,yes,fixed,words,brief,raw,day,clock,naive,zoned,key,docb,span";
  sandbox.json({"load", source->url(), "bcp:out", "--source-table", "t", "--columns", columns});
  target->query(kEveryType);
  sandbox.json({"load", "out/t.bcp", target->url(), "--format-file", "out/t.fmt", "--table", "t",
                "--mode", "append"});
  expect_same("SELECT " + columns + " FROM t ORDER BY id");
}

TEST_F(PostgresSource, ATableReplacesItsEarlierCopy) {
  source->query(std::string(kEveryType) + kEveryValue);
  copy({"--source-table", "t"});
  source->query("DELETE FROM t WHERE id = 1; UPDATE t SET words = 'new' WHERE id = 2");
  copy({"--source-table", "t", "--mode", "replace"});
  expect_same(kRowsOfT);
}

TEST_F(PostgresSource, AnyKindOfRelationOrQueryIsReadAsSelectReadsIt) {
  source->query(R"(
CREATE SCHEMA "Old"; CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN code AS varchar(2);
CREATE TABLE "Old"."a.b" (gone int, id int PRIMARY KEY, m mood, c code, twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE "Old"."a.b" DROP gone; INSERT INTO "Old"."a.b" VALUES (1, 'sad', 'x');
CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1);
CREATE MATERIALIZED VIEW frozen AS SELECT 1 AS id)");
  copy({"--source-table", "Old.\"a.b\""});
  EXPECT_EQ(target->query("SELECT *, pg_typeof(m), pg_typeof(c) FROM \"a.b\""),
            (Rows{{"1", "sad", "x", "2", "text", "character varying"}}));
  EXPECT_EQ(copy({"--source-table", "PARENT"}).at("rows"), 2);
  EXPECT_EQ(copy({"--source-table", "frozen"}).at("rows"), 1);
  copy({"--query", "WITH w AS (SELECT 1 AS a) SELECT a, a, '{}' FROM w -- the end\n;", "--table",
        "q"});
  EXPECT_EQ(target->query("SELECT * FROM q"), (Rows{{"1", "1", "{}"}}));
  EXPECT_EQ(copy({"--query", "SELECT 1 AS a WHERE false", "--table", "none"}).at("rows"), 0);
  EXPECT_EQ(sandbox.json({"plan", source->url(), "new.db", "--source-table", "*"}).size(), 2);
}

TEST_F(PostgresSource, AQueryThatIsWrongOrWritesOrFailsPartWayLoadsNothing) {
  source->query("CREATE TABLE orders AS SELECT 1 AS id; CREATE SEQUENCE s");
  const auto query = [&](const std::string& sql, int status, const std::string& code) {
    return refused({"--query", sql, "--table", "t", "--max-rows", "1000"}, status, code);
  };
  EXPECT_THAT(refused({"--source-table", "order"}, 2, "source_unreadable"),
              HasSubstr("\"orders\""));
  query("SELECT nope FROM orders", 2, "source_unreadable");
  query("SELECT 1; COMMIT; DELETE FROM orders", 2, "source_unreadable");
  query("SELECT nextval('s')", 2, "source_unreadable");
  query("DELETE FROM orders RETURNING id", 2, "source_unreadable");
  EXPECT_THAT(
      query("SELECT 1 / (150000 - i) FROM generate_series(1, 200000) i", 1, "source_failed"),
      HasSubstr("division by zero"));
  refused({"--query",
           "SELECT i, i < 150000 OR pg_terminate_backend(pg_backend_pid()) FROM generate_series(1, "
           "200000) i",
           "--table", "t", "--retry-for", "1ms"},
          1, "source_unreachable");
  EXPECT_THAT(target->tables(), IsEmpty());
  EXPECT_EQ(source->count("orders"), 1);

  refused({}, 2, "bad_usage");
  refused({"--query", "SELECT 1"}, 2, "bad_usage");
  refused({"--source-table", "orders", "--incremental", "id"}, 2, "bad_usage");
  refused({"--source-table", "orders", "--skip", "1"}, 2, "bad_usage");
}

TEST_F(PostgresSource, CancellingEndsAReadThatIsBlocked) {
  source->query("CREATE TABLE t (id int)");
  const std::unique_ptr<Sql> holder = source->connect();
  holder->query("BEGIN; LOCK t");
  for (const auto& [flags, event] :
       {std::pair<Arguments, std::string>{{"--source-table", "t"}, "relation"},
        {{"--query", "SELECT pg_sleep(600)", "--table", "t"}, "PgSleep"}}) {
    Process load = sandbox.start(copy_command(flags));
    wait_for_reader(event);
    load.signal(SIGINT);
    EXPECT_EQ(load.wait().status, 130);
    wait_until([&] { return readers() == "0"; }, "the reader's backend to end");
  }
}

TEST_F(PostgresSource, AnEmptyStringIsNotTakenForNull) {
  source->query("CREATE TABLE t AS SELECT ''::text AS n");
  target->query("CREATE TABLE t (n integer)");
  refused({"--source-table", "t", "--mode", "append"}, 3, "invalid_value");
  copy({"--source-table", "t", "--mode", "append", "--null", ""});
  EXPECT_EQ(target->query("SELECT n FROM t"), (Rows{{"NULL"}}));
}

TEST_F(PostgresSource, AWindowFiltersATableButNotAQuery) {
  source->query(
      "CREATE TABLE t AS SELECT i AS id, timestamptz '2026-01-01Z' + i * interval '1 hour' AS at,"
      " timestamp '2026-01-01' + i * interval '1 hour' AS naive FROM generate_series(0, 99) i "
      "UNION SELECT -1, NULL, NULL");
  const auto window = [](Arguments flags, const std::string& column) {
    flags.insert(flags.end(), {"--mode", "window", "--window", column, "--from", "2026-01-02",
                               "--to", "2026-01-03", "--timezone", "Europe/Berlin"});
    return flags;
  };
  copy(window({"--source-table", "t"}, "at"));
  EXPECT_EQ(target->query("SELECT min(id), max(id) FROM t"), (Rows{{"23", "46"}}));
  copy(window({"--source-table", "t", "--table", "u"}, "naive"));
  EXPECT_EQ(target->query("SELECT min(id), max(id) FROM u"), (Rows{{"24", "47"}}));
  refused(window({"--query", "SELECT * FROM t", "--table", "t"}, "at"), 3, "row_outside_window");
}

TEST_F(PostgresSource, AnIncompleteStageIsReadAfreshAndACompleteOneNeedsNoSource) {
  source->query("CREATE TABLE t AS SELECT generate_series(1, 1000) AS id");
  const Arguments flags{"--source-table", "t",      "--max-rows",    "100",
                        "--mode",         "append", "--incremental", "id"};
  const auto cut_off_at = [&](const std::string& point) {
    sandbox.set_faults(point + "=kill_all");
    ASSERT_EQ(sandbox.run(copy_command(flags)).status, 128 + SIGKILL);
    wait_until([&] { return sandbox.processes().empty(); });
  };
  cut_off_at("importer.after_import@6");
  source->query("INSERT INTO t VALUES (1001)");
  const Json afresh = copy(flags);
  EXPECT_EQ(afresh.at("chunks_reused"), 0);
  EXPECT_EQ(afresh.at("rows"), 1001);

  source->query("INSERT INTO t SELECT generate_series(1001, 1200)");
  cut_off_at("daemon.after_complete");
  source->query("ALTER TABLE t RENAME TO away");
  EXPECT_EQ(copy(flags).at("chunks_reused"), 2);
  source->query("ALTER TABLE away RENAME TO t; INSERT INTO t VALUES (1200)");
  cut_off_at("target.after_publish_commit");
  EXPECT_EQ(copy(flags).at("rows"), 1);
  EXPECT_EQ(copy(flags).at("rows"), 0);
  expect_same("SELECT id FROM t ORDER BY id");
}

TEST_F(PostgresSource, ALostPasswordParksTheJobAndIsStoredNowhere) {
  PostgresServer& server = PostgresServer::shared();
  server.create_password_role("source_reader", "s0urce-secret");
  source->query("CREATE TABLE t AS SELECT 1 AS id; GRANT SELECT ON t TO source_reader");
  const Arguments command{
      "load", server.url(source->value("SELECT current_database()"), "source_reader:s0urce-secret"),
      target->url(), "--source-table", "t"};
  sandbox.set_faults("importer.before_import=kill_all");
  sandbox.run(command);
  wait_until([&] { return sandbox.processes().empty(); });
  sandbox.start_daemon();
  wait_until([&] { return sandbox.json({"jobs"}).at(0).at("phase") == "parked"; });
  EXPECT_EQ(sandbox.json({"jobs"}).at(0).at("error").at("code"), "login_failed");
  EXPECT_EQ(sandbox.json(command).at("rows"), 1);
  EXPECT_EQ(sandbox.json({"jobs"}).size(), 1);
  for (const char* file : {"journal.db", "journal.db-wal"}) {
    EXPECT_EQ(read_file(sandbox.state() / file).find("s0urce-secret"), std::string::npos);
  }
  EXPECT_THAT(sandbox.log(), testing::Not(HasSubstr("s0urce-secret")));
}

TEST_F(PostgresSource, IncrementalLoadsTakeEachRowOnceAndLookbackReadsItsStretchAgain) {
  target = make_target(Engine::sqlite);
  source->query("CREATE TABLE t (id int PRIMARY KEY, at timestamptz, what text)");
  Arguments flags{"--source-table", "t", "--incremental", "at", "--mode", "merge", "--on", "id"};
  const auto rows_after = [&](const std::string& change) {
    source->query(change);
    return copy(flags).at("rows");
  };
  EXPECT_EQ(rows_after("SELECT 1"), 0);
  EXPECT_EQ(rows_after("INSERT INTO t VALUES (1, '2026-01-01 09:00Z'), (2, '2026-01-01 "
                       "10:00:00.000001Z'), (3, NULL)"),
            3);
  EXPECT_EQ(rows_after("INSERT INTO t VALUES (4, '2026-01-01 10:00:00.000001Z'), (5, NULL)"), 2);
  EXPECT_EQ(rows_after("UPDATE t SET what = 'new' WHERE id = 2"), 1);
  EXPECT_EQ(rows_after("INSERT INTO t VALUES (6, '2026-01-01 09:59Z')"), 1);
  flags.insert(flags.end(), {"--lookback", "5min"});
  EXPECT_EQ(rows_after("SELECT 1"), 3);
  expect_same("SELECT id, what FROM t ORDER BY id");
  EXPECT_EQ(sandbox.json({"forget", target->url(), "--table", "t"}).at("bookmarks"), 1);
  EXPECT_EQ(rows_after("SELECT 1"), 6);
}

TEST_F(PostgresSource, LookbackIsRefusedInMoneyAndOidsUnlessTheyAreCast) {
  target = make_target(Engine::sqlite);
  source->query("CREATE TABLE t AS SELECT 1 AS id, 5::money AS cash, 7::oid AS object");
  const auto by = [](const std::string& column, Arguments flags) {
    flags.insert(flags.end(),
                 {"--incremental", column, "--lookback", "2", "--mode", "merge", "--on", "id"});
    return flags;
  };
  EXPECT_THAT(refused(by("cash", {"--source-table", "t"}), 2, "bad_usage"),
              HasSubstr("cast the column to numeric"));
  EXPECT_THAT(refused(by("object", {"--source-table", "t"}), 2, "bad_usage"),
              HasSubstr("cast the column to bigint"));
  const Arguments cast = by("cash", {"--query", "SELECT id, cash::numeric FROM t", "--table", "t"});
  EXPECT_EQ(copy(cast).at("rows"), 1);
  EXPECT_EQ(copy(cast).at("rows"), 1);
}

TEST_F(PostgresSource, ABookmarkDoesNotServeAnotherTableOfTheSameName) {
  target = make_target(Engine::sqlite);
  source->query("CREATE TABLE t AS SELECT 5 AS id");
  const Arguments flags{"--source-table", "t", "--incremental", "id", "--mode", "append"};
  EXPECT_EQ(copy(flags).at("rows"), 1);
  source->query("CREATE SCHEMA AUTHORIZATION CURRENT_USER CREATE TABLE t (id int)");
  EXPECT_THAT(copy(flags, 2).at("error").at("message"), HasSubstr("Write its schema"));
}

}  // namespace
}  // namespace waybill::test
