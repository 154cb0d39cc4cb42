// Loads into tables that have readers, writers and dependants.

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <set>

#include "tests/system/postgres_fixture.h"

namespace waybill::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class PostgresInUse : public PostgresLoad {
 protected:
  static constexpr const char* kCommit = "target.before_publish_commit";

  static std::vector<Arguments> overwriting_modes() {
    return {{"--table", "t", "--mode", "replace"},
            {"--table", "t", "--mode", "merge", "--on", "id"},
            {"--table", "t", "--mode", "window", "--window", "day", "--from", "2026-01-01", "--to",
             "2026-02-01"}};
  }

  // 200 rows, each with this `v`.
  static std::string rows_of(int v) {
    std::string csv = "id,day,v\n";
    for (int id = 1; id <= 200; ++id) csv += fmt::format("{},2026-01-15,{}\n", id, v);
    return csv;
  }
};

TEST_F(PostgresInUse, ReadersNeverWaitAndSeeTheOldRowsOrTheNew) {
  query("CREATE TABLE t (id int PRIMARY KEY, day date, v int)");
  append(rows_of(0));
  const std::string state = "SELECT concat_ws(' ', count(*), count(DISTINCT v)) FROM t";
  std::atomic<bool> done = false;
  const auto poll = [&](const std::string& level) {
    const auto reader = connect_postgres(url);
    std::set<std::string> seen;
    do {
      reader->query("BEGIN ISOLATION LEVEL " + level + "; SELECT pg_sleep(0.005)");
      seen.insert(reader->value(state));
      reader->query("COMMIT");
    } while (!done);
    return seen;
  };
  auto committed = std::async(std::launch::async, poll, "READ COMMITTED");
  auto repeatable = std::async(std::launch::async, poll, "REPEATABLE READ");
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> stop(
      &done, [](std::atomic<bool>* flag) { *flag = true; });

  int v = 0;
  for (const char* change : {"", "CREATE TABLE child (id int REFERENCES t)"}) {
    query(change);
    for (const Arguments& flags : overwriting_modes()) {
      const std::string old = std::to_string(v);
      const auto early = connect_postgres(url);
      early->query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
      sandbox.set_faults(std::string(kCommit) + "=hold");
      Process loading = sandbox.start(command(rows_of(++v), with(flags, {"--max-rows", "50"})));
      sandbox.wait_for_hold(kCommit);
      EXPECT_EQ(value("SET lock_timeout = 1; SELECT DISTINCT v FROM t"), old);
      sandbox.release(kCommit);
      EXPECT_EQ(loading.wait().status, 0);
      EXPECT_EQ(early->query("SELECT v, count(*) FROM t GROUP BY v"), (Rows{{old, "200"}}));
      EXPECT_EQ(value("SELECT DISTINCT v FROM t"), std::to_string(v));
    }
  }
  done = true;
  EXPECT_THAT(committed.get(), ElementsAre("200 1"));
  EXPECT_THAT(repeatable.get(), ElementsAre("200 1"));
}

TEST_F(PostgresInUse, ViewsGrantsIndexesTriggersCommentsAndSequencesStay) {
  query(
      "CREATE TABLE t (id serial PRIMARY KEY, day date, v int CHECK (v > 0));"
      "CREATE INDEX ON t (v); CREATE VIEW seen AS SELECT sum(v) FROM t;"
      "GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'kept'; COMMENT ON COLUMN t.v IS 'too';"
      "CREATE TABLE log (what text); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql"
      " AS 'BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END';"
      "CREATE TRIGGER noting AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW"
      " EXECUTE FUNCTION note()");
  const std::string facts =
      "SELECT oid, relfilenode, relacl, obj_description(oid, 'pg_class'), col_description(oid, 3),"
      " (SELECT count(*) FROM pg_depend WHERE refobjid = c.oid) FROM pg_class c WHERE relname = "
      "'t'";
  const Rows before = query(facts);
  int v = 0;
  for (const Arguments& flags : overwriting_modes()) {
    EXPECT_THAT(load(rows_of(++v), flags).at("warnings"), IsEmpty());
    EXPECT_EQ(value("TABLE seen"), std::to_string(200 * v));
    EXPECT_EQ(query(facts), before);
  }
  EXPECT_EQ(query("SELECT what, count(*) FROM log GROUP BY 1 ORDER BY 1"),
            (Rows{{"DELETE", "200"}, {"INSERT", "400"}, {"UPDATE", "200"}}));
  EXPECT_EQ(value("INSERT INTO t DEFAULT VALUES RETURNING id"), "201");
}

TEST_F(PostgresInUse, ATriggerThatKeepsOrRefusesARowStopsAReplace) {
  query(
      "CREATE TABLE t (id int); INSERT INTO t VALUES (1); CREATE FUNCTION guard() RETURNS trigger"
      " LANGUAGE plpgsql AS 'BEGIN IF NEW.id < 0 THEN RAISE ''negative''; END IF; RETURN NEW; END';"
      "CREATE TRIGGER guarding BEFORE INSERT OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION guard()");
  EXPECT_THAT(error_of(replace("id\n2\n", {}, 3)), HasSubstr("rows_not_kept"));
  EXPECT_THAT(error_of(replace("id\n-1\n", {}, 3)), HasSubstr("negative"));
}

TEST_F(PostgresInUse, PublicationGivesUpALockAndTriesAgainWithoutTheSource) {
  query("CREATE TABLE t (id int)");
  const auto writer = connect_postgres(url);
  writer->query("BEGIN; INSERT INTO t VALUES (9)");
  const Arguments flags{"--lock-timeout", "50ms", "--mode", "replace", "--table", "t", "--json"};
  EXPECT_THAT(error_of(load("id\n1\n", with(flags, {"--retry-for", "0"}), 1)),
              StartsWith("lock_timeout"));
  EXPECT_EQ(stages(), 0);

  sandbox.set_faults("");
  Process loading = sandbox.start(command("id\n1\n", flags));
  wait_until([&] { return sandbox.hits("importer.before_publish") >= 2; });
  std::filesystem::remove(sandbox.path("t.csv"));
  writer->query("COMMIT");
  EXPECT_THAT(counts_of(loading.wait().json()), ElementsAre(1, 0, 1));
  EXPECT_EQ(sandbox.hits("importer.before_import"), 1);
  EXPECT_EQ(query("TABLE t"), Rows{{"1"}});
}

TEST_F(PostgresInUse, StatisticsAreFreshWhenALoadEnds) {
  const std::string statistics =
      "SELECT reltuples, most_common_vals FROM pg_class, pg_stats"
      " WHERE relname = 't' AND tablename = relname AND attname = 'v'";
  load(rows_of(1));
  EXPECT_EQ(query(statistics), (Rows{{"200", "{1}"}}));
  replace("id,day,v\n1,,2\n2,,2\n", {"--allow", "shrink"});
  EXPECT_EQ(query(statistics), (Rows{{"2", "{2}"}}));
}

TEST_F(PostgresInUse, ALargeNewTableKeepsTheStatisticsOfItsStage) {
  const std::string written_by =
      "SELECT DISTINCT s.xmin::text FROM pg_statistic s JOIN pg_class c ON c.oid = starelid"
      " WHERE relname ~ '^(t$|_waybill_stage_)'";
  sandbox.set_faults("importer.before_publish=hold");
  Process loading = sandbox.start(command(make_csv(20'000), {"--importers", "2"}));
  sandbox.wait_for_hold("importer.before_publish");
  wait_until([&] { return !query(written_by).empty(); }, "the stage's statistics");
  const Rows before = query(written_by);
  sandbox.release("importer.before_publish");
  ASSERT_EQ(loading.wait().status, 0);

  expect_loaded(20'000);
  EXPECT_EQ(query(written_by), before);
  EXPECT_EQ(value("SELECT reltuples FROM pg_class WHERE relname = 't'"), "20000");
}

TEST_F(PostgresInUse, EveryModeSuitsPartitionsAndSpecialColumns) {
  query(
      "CREATE DOMAIN level AS int CHECK (VALUE > 0);"
      "CREATE TABLE t (gone int, v level, n int GENERATED ALWAYS AS IDENTITY, day date, id int,"
      " twice int GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY RANGE (day);"
      "ALTER TABLE t DROP gone; CREATE TABLE rest PARTITION OF t DEFAULT;"
      "CREATE TABLE late PARTITION OF t FOR VALUES FROM ('2026-01-20') TO ('2026-02-01')");
  const auto modes = overwriting_modes();
  load("id,day,v,n\n1,2026-01-01,1,10\n2,2026-02-01,1,20\n", modes[0]);
  EXPECT_THAT(counts_of(load("id,day,v,n\n1,2026-01-25,2,10\n3,,2,30\n", modes[1])),
              ElementsAre(1, 1, 0));
  EXPECT_EQ(query("TABLE late"), (Rows{{"2", "10", "2026-01-25", "1", "2"}}));
  EXPECT_THAT(error_of(load("id,n\n1,11\n", modes[1], 3)),
              AllOf(HasSubstr("(id)=(1)"), HasSubstr("IDENTITY")));
  EXPECT_THAT(counts_of(load("id,day,v\n4,2026-01-31,3\n", modes[2])), ElementsAre(1, 0, 1));
  EXPECT_EQ(query("SELECT id, n FROM t ORDER BY 1"), (Rows{{"2", "20"}, {"3", "30"}, {"4", "31"}}));
}

TEST_F(PostgresInUse, AWindowIsComparedExactlyWhateverTheSessionsZone) {
  query(fmt::format("ALTER DATABASE {} SET timezone = 'Asia/Tokyo'", database));
  query(
      "CREATE TABLE t (at timestamptz); INSERT INTO t VALUES ('2026-01-01 00:00Z'),"
      " ('2026-01-01 00:00:00.000001Z'), ('2026-01-02 00:00Z'), ('infinity')");
  load("at\n", {"--table", "t", "--mode", "window", "--window", "at", "--from",
                "2026-01-01T00:00:00.000001", "--to", "2026-01-02T00:00:00.000001", "--timezone",
                "UTC", "--allow-empty"});
  EXPECT_EQ(query("TABLE t ORDER BY 1"), (Rows{{"2026-01-01 09:00:00+09"}, {"infinity"}}));
}

TEST_F(PostgresInUse, AMergeKeyIsComparedAsItsTypeComparesIt) {
  query(
      "CREATE EXTENSION citext; CREATE TABLE t (id citext PRIMARY KEY, v json);"
      "INSERT INTO t VALUES ('Ann', '1')");
  EXPECT_THAT(error_of(merge("id,v\nann,2\nANN,3\n", {}, 3)), StartsWith("duplicate_key"));
  merge("id,v\nann,2\nANN,3\n", {"--on-duplicate", "last"});
  EXPECT_EQ(query("TABLE t"), (Rows{{"Ann", "3"}}));
  EXPECT_THAT(error_of(load("id,v\na,1\n", {"--table", "t", "--mode", "merge", "--on", "v"}, 2)),
              StartsWith("unsuitable_table"));
}

TEST_F(PostgresInUse, KeysAreComparedByTheirColumnsCollation) {
  query(
      "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',"
      " deterministic = false);"
      "CREATE TABLE t (id text COLLATE caseless PRIMARY KEY, v int);"
      "INSERT INTO t VALUES ('Ann', 1)");
  EXPECT_THAT(error_of(merge("id,v\nann,2\nANN,3\n", {}, 3)), StartsWith("duplicate_key"));
  merge("id,v\nann,2\nANN,3\n", {"--on-duplicate", "last"});
  EXPECT_EQ(query("TABLE t"), (Rows{{"Ann", "3"}}));
}

TEST_F(PostgresInUse, AKeyTwiceIsRefusedWhetherOrNotAnIndexOrTheTableHasIt) {
  for (const char* key : {"PRIMARY KEY", "UNIQUE INITIALLY DEFERRED", ""}) {
    SCOPED_TRACE(key);
    query(
        fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (id int {}, v int UNIQUE); INSERT INTO "
                    "t VALUES (1, 0)",
                    key));
    EXPECT_THAT(error_of(merge("id,v\n1,1\n1,2\n", {}, 3)), StartsWith("duplicate_key"));
    EXPECT_THAT(error_of(merge("id,v\n2,1\n2,2\n", {}, 3)), StartsWith("duplicate_key"));
    EXPECT_THAT(error_of(merge("id\n1\n1\n", {}, 3)), StartsWith("duplicate_key"));
    EXPECT_THAT(error_of(merge("id,v\n2,0\n", {}, 3)), HasSubstr("t_v_key"));
    EXPECT_THAT(counts_of(merge("id,v\n1,5\n")), ElementsAre(0, 1, 0));
  }
}

TEST_F(PostgresInUse, WideningKeepsACollationAndIsRefusedUnderAView) {
  query(
      "CREATE TABLE t (id int, code varchar(2) COLLATE \"POSIX\"); CREATE VIEW ids AS SELECT id "
      "FROM t");
  replace("id,code\n1,long\n", {"--widen-columns"});
  EXPECT_EQ(query("SELECT code, pg_collation_for(code) FROM t"), (Rows{{"long", "\"POSIX\""}}));
  EXPECT_THAT(error_of(replace("id,code\n5000000000,a\n", {"--widen-columns"}, 2)),
              AllOf(StartsWith("unsuitable_table"), HasSubstr("view ids")));
}

TEST_F(PostgresInUse, ANewTablesKeyAndIndexesHaveTheUsualNames) {
  const Arguments flags{"--primary-key", "id", "--index", "xmin,id"};
  EXPECT_THAT(error_of(load("id,xmin\n1,1\n1,2\n", flags, 3)),
              AllOf(HasSubstr("t_pkey"), HasSubstr("(id)=(1)")));
  load("id,xmin\n1,1\n", flags);
  EXPECT_EQ(query("SELECT indexname FROM pg_indexes WHERE tablename = 't' ORDER BY 1"),
            (Rows{{"t_pkey"}, {"t_xmin__id_idx"}}));
}

TEST_F(PostgresInUse, APlanShowsTheStatementsThatRun) {
  query(
      "CREATE TABLE t (id int PRIMARY KEY, day date, v int); CREATE TABLE child (id int REFERENCES "
      "t)");
  query(fmt::format("ALTER DATABASE {} SET log_statement = 'all'", database));
  for (const Arguments& flags : overwriting_modes()) {
    query("DELETE FROM t");
    const Json plan = sandbox.json(with({"plan", sandbox.write("t.csv", rows_of(1)), url}, flags));
    const size_t before = server.log().size();
    const std::string stage =
        "_waybill_stage_" + load(rows_of(1), flags).at("job").get<std::string>();
    std::string log = server.log().substr(before);
    EXPECT_GE(plan.at("sql").size(), 7);
    for (std::string statement : plan.at("sql")) {
      for (size_t at = 0; (at = statement.find("_waybill_stage_", at)) != std::string::npos; ++at) {
        statement.replace(at, statement.find("_0\"", at) - at, stage);
      }
      EXPECT_NE(log.find(statement), std::string::npos) << statement;
    }
  }
}

}  // namespace
}  // namespace waybill::test
