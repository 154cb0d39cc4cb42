// What SQLite's loose types make of values, as a source and as a target.

#include "tests/system/database_fixture.h"

namespace waybill::test::sqlite_values {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class SqliteValues : public DatabaseFixture {
 protected:
  SqliteValues() { target = make_target(Engine::sqlite); }

  Json load(const std::string& csv) const {
    return sandbox.json({"load", sandbox.write("t.csv", csv), target->url()});
  }
  Json copy_t(const std::string& mode = "create", Arguments flags = {}, int status = 0) const {
    flags.insert(flags.end(), {"--source-table", "t", "--mode", mode});
    return copy(flags, status);
  }
  void from_sqlite(const std::string& sql) {
    source = make_target(Engine::sqlite);
    source->query(sql);
  }
};

TEST_F(SqliteValues, NumbersThatPrintBackFromADoubleAreNumbers) {
  const Json report = load(
      "a,b\n9.5,9.531978640547919213e+00\n10.5,1.05e+01\n9.531978640547919,0.10000000000000001\n");
  EXPECT_EQ(target->query("SELECT max(a), max(b) FROM t"), (Rows{{"10.5", "10.5"}}));
  EXPECT_EQ(target->value("SELECT count(*) FROM t WHERE a = 9.531978640547919"), "1");
  EXPECT_EQ(report.at("warnings"), Json::array());
}

TEST_F(SqliteValues, OthersKeepTheirDigitsAsTextAndSaySo) {
  EXPECT_THAT(load("a\n9.5\n9.53197864054791901\n").at("warnings").dump(),
              HasSubstr("sorts as text"));
  EXPECT_EQ(target->value("SELECT max(a) FROM t"), "9.53197864054791901");
}

TEST_F(SqliteValues, AWideDecimalIsANumberIfItsValuesAre) {
  source->query(
      "CREATE TABLE t (open numeric, wide numeric(38,10), id numeric(20), long numeric);"
      "INSERT INTO t VALUES (9.50, 9.5, 9007199254740993, 1), (100.00, 100, 99, 1 / 3.0)");
  EXPECT_THAT(copy_t().at("warnings").dump(),
              AllOf(HasSubstr("long"), HasSubstr("sorts as text"), Not(HasSubstr("open"))));
  EXPECT_EQ(target->query("SELECT max(open), max(wide), max(id), min(long) FROM t"),
            (Rows{{"100", "100", "9007199254740993", "0.33333333333333333333"}}));

  target->query("DROP TABLE t; CREATE TABLE t (open, wide, id, long)");
  copy_t("append");
  EXPECT_EQ(target->query("SELECT open, typeof(long) FROM t ORDER BY 1"),
            (Rows{{"9.5", "integer"}, {"100", "text"}}));
}

TEST_F(SqliteValues, ALongDecimalAfterTheSampleMakesItsColumnText) {
  source->query(
      "CREATE VIEW t AS SELECT n::numeric AS short, CASE n WHEN 600 THEN 1 / 3.0 ELSE n END AS "
      "long, repeat('x', 10000) AS filler FROM generate_series(1, 600) n");
  copy_t();
  EXPECT_EQ(target->query("SELECT count(*), max(short), min(long) FROM t"),
            (Rows{{"600", "600", "0.33333333333333333333"}}));
}

TEST_F(SqliteValues, EachValueOfACopyKeepsItsStorageClass) {
  from_sqlite(R"(
    CREATE TABLE t (id INTEGER PRIMARY KEY, b BLOB, u, i INT, s TEXT, f BOOLEAN, j JSON,
                    at DATETIME, key UUID, odd "x) y");
    INSERT INTO t VALUES
      (1, x'4142', 3, 1, 'a', 'true', '5', '2026-06-01T12:00:00+02:00', NULL, 1.5),
      (2, '', '3', '', x'00ff', 0, '{}', '2026-06-01T12:00:00.120000Z', NULL, 'x'),
      (3, x'', 3.0, 1.5, '\x41', NULL, 1.5, NULL, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 2),
      (4, NULL, x'33', -1e999, '', 1, NULL, NULL, NULL, NULL))");
  const std::string stored =
      "SELECT quote(b), quote(u), quote(i), quote(s), quote(f), quote(j), quote(at), quote(key),"
      " quote(odd) FROM t ORDER BY id";
  EXPECT_EQ(copy_t().at("warnings"), Json::array());
  expect_same(stored);
  expect_same("SELECT type FROM pragma_table_info('t') WHERE name <> 'odd'");

  source->query("UPDATE t SET b = 'text', u = '007', i = x'01', f = 2 WHERE id = 4");
  copy_t("merge", {"--on", "id"});
  expect_same(stored);
  target->query("DROP TABLE t; CREATE TABLE t (id, b, u, i, s, f, j, at, key, odd)");
  copy_t("append");
  expect_same(stored);
}

TEST_F(SqliteValues, SoDoesOneThatItsDeclaredTypeWouldChange) {
  from_sqlite("CREATE TABLE a (n INTEGER, v ANY) STRICT; INSERT INTO a VALUES (1, '2')");
  copy({"--query", "SELECT n, v FROM a UNION ALL SELECT '01', 2.0", "--table", "t"});
  EXPECT_EQ(target->query("SELECT quote(n), quote(v) FROM t"),
            (Rows{{"1", "'2'"}, {"'01'", "2.0"}}));
}

TEST_F(SqliteValues, AFlagStillSaysHowToReadAColumn) {
  from_sqlite("CREATE TABLE t (u, b BLOB); INSERT INTO t VALUES (3, x'41'), ('4', '')");
  copy_t("create", {"--type", "u=integer", "--type", "b=text"});
  EXPECT_EQ(target->query("SELECT quote(u), b FROM t"), (Rows{{"3", "\\x41"}, {"4", "\\x"}}));
}

TEST_F(SqliteValues, AnEmptyTextAmongBlobsIsNoBytesElsewhere) {
  from_sqlite("CREATE TABLE t (b BLOB); INSERT INTO t VALUES (x'4142'), ('')");
  target = make_target(Engine::postgres);
  copy_t();
  EXPECT_EQ(target->query("SELECT encode(b, 'escape') FROM t"), (Rows{{"AB"}, {""}}));
}

TEST_F(SqliteValues, BytesBecomeHexadecimalOnlyOnRequest) {
  from_sqlite("CREATE TABLE t (b BLOB, mixed); INSERT INTO t VALUES (x'41', x'42'), (NULL, 'c')");
  for (const Engine engine : {Engine::sqlite, Engine::postgres}) {
    target = make_target(engine);
    target->query("CREATE TABLE t (b text, mixed text)");
    for (const std::string column : {"b", "mixed"}) {
      EXPECT_THAT(refused({"--source-table", "t", "--mode", "append", "--columns", column}, 2,
                          "unsuitable_table"),
                  HasSubstr("--allow hex"));
    }
    copy_t("append", {"--allow", "hex"});
    EXPECT_EQ(target->query("SELECT * FROM t"), (Rows{{"\\x41", "\\x42"}, {"NULL", "c"}}));
  }
  refused({"--source-table", "t", "--table", "fresh"}, 2, "unsuitable_table");
  const Json files = sandbox.json({"load", source->url(), "bcp:out", "--source-table", "t"}, 2);
  EXPECT_THAT(files.at("error").dump(), HasSubstr("--allow hex"));
}

}  // namespace
}  // namespace waybill::test::sqlite_values
