#include "tests/worker/sqlite/driver.h"

namespace waybill::sqlite {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SqlitePlan : public SqliteTest {
 protected:
  std::string probe() {
    return code_of([&] { job.target->probe(); });
  }
  std::string planned_table(const std::string& typed) {
    job.assignment.request.table.name = typed;
    const std::string code = code_of([&] { job.plan(one_column); });
    return code == "none" ? job.assignment.plan->table : code;
  }
};

TEST_F(SqlitePlan, ProbingAndPlanningChangeNothing) {
  EXPECT_EQ(probe(), "none");
  job.plan(one_column);
  EXPECT_THAT(files(), IsEmpty());

  query("PRAGMA journal_mode = WAL; CREATE TABLE t (a)");
  const std::string before = test::read_file(path);
  job.plan(one_column);
  EXPECT_THAT(files(), ElementsAre("shop.db"));
  EXPECT_EQ(test::read_file(path), before);
}

TEST_F(SqlitePlan, WhatIsNoDatabaseIsRefused) {
  test::write_file(path, "a,b\n1,2\n" + std::string(200, 'x'));
  EXPECT_EQ(probe(), "bad_target");
  job.assignment.request.target.path = folder / "missing" / "shop.db";
  EXPECT_EQ(probe(), "bad_target");
  job.assignment.request.target.path = folder.path();
  EXPECT_EQ(probe(), "bad_target");
}

TEST_F(SqlitePlan, AViewAnIndexAndATakenNameAreRefused) {
  query("CREATE TABLE u (a); CREATE VIEW t AS SELECT 1 AS a; CREATE INDEX i ON u (a)");
  EXPECT_EQ(probe(), "bad_target");
  EXPECT_EQ(planned_table("i"), "bad_target");
  job.assignment.request.table.mode = Mode::create;
  EXPECT_EQ(planned_table("U"), "table_exists");
}

TEST_F(SqlitePlan, ATableNameIsLiteralUnlessWhollyQuoted) {
  query("CREATE TABLE Orders (a)");
  EXPECT_EQ(planned_table("MAIN.orders"), "Orders");
  EXPECT_EQ(planned_table("sales.2026"), "sales.2026");
  EXPECT_EQ(planned_table(R"("main.a""b")"), R"(main.a"b)");
  EXPECT_EQ(planned_table(R"("a"."b")"), R"("a"."b")");
  EXPECT_EQ(planned_table("sqlite_x"), "bad_usage");
  EXPECT_EQ(planned_table("_waybill_batches"), "bad_usage");
}

TEST_F(SqlitePlan, AwkwardNamesAreOrdinaryNames) {
  const std::string odd = folder / "ü 100%25?#.db";
  for (const char* id : {"job1", "job2"}) {
    Driver load(odd, id);
    load.assignment.request.table.name = "a\"b; drop table x";
    load.load({source_column("select")}, two_rows);
  }
  EXPECT_EQ(test::connect_sqlite(odd)->value(R"(SELECT count("select") FROM "a""b; drop table x")"),
            "4");
}

TEST_F(SqlitePlan, ATargetMayHaveALongName) {
  const std::string name = std::string(230, 'n') + ".db";
  Driver(folder / name).load(one_column, two_rows);
  EXPECT_THAT(files(), ElementsAre(name));
}

TEST_F(SqlitePlan, DefaultsAndGeneratedColumnsAreTheTables) {
  query("CREATE TABLE t (d TEXT DEFAULT 'd', g AS (a || '!'), a TEXT, s AS (a || '?') STORED)");
  job.load(one_column, {{"x"}});
  EXPECT_THAT(query("SELECT * FROM t"), ElementsAre(Strings{"d", "x!", "x", "x?"}));
}

TEST_F(SqlitePlan, OnlyALargeSourceGetsLargePages) {
  job.load(one_column, two_rows);
  EXPECT_THAT(column("PRAGMA page_size"), ElementsAre("4096"));

  Driver large(folder / "large.db");
  large.assignment.request.sources[0].identity.size = 1000 * kMiB;
  large.load(one_column, two_rows);
  EXPECT_EQ(test::connect_sqlite(folder / "large.db")->value("PRAGMA page_size"), "65536");
}

}  // namespace
}  // namespace waybill::sqlite
