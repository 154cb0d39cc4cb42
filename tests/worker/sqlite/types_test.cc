#include <random>

#include "tests/worker/sqlite/driver.h"

namespace waybill::sqlite {
namespace {

using testing::ElementsAre;

class SqliteTypes : public SqliteTest {
 protected:
  // What an existing column holds after a verified load of `text`, as an SQL literal, or the error.
  std::string stored(const std::string& type, const std::string& text,
                     const std::string& options = "") {
    const auto sql = test::connect_sqlite(path);
    sql->query("DROP TABLE IF EXISTS t; CREATE TABLE t (a " + type + ") " + options);
    Driver load(path, "job" + std::to_string(++loads_));
    const std::string code = code_of([&] { load.load(one_column, {{text}}); });
    return code == "none" ? sql->value("SELECT quote(a) FROM t") : code;
  }

  Strings declared() const { return column("SELECT type FROM pragma_table_info('t')"); }

 private:
  int loads_ = 0;
};

TEST_F(SqliteTypes, NewColumnsReadTheSameWayOnALaterAppend) {
  const std::vector<SourceColumn> columns{
      source_column("a", Kind::boolean),   source_column("b", Kind::integer),
      source_column("c", Kind::decimal),   source_column("d", Kind::real),
      source_column("e", Kind::date),      source_column("f", Kind::time),
      source_column("g", Kind::timestamp), source_column("h", Kind::timestamp_tz),
      source_column("i", Kind::uuid),      source_column("j")};
  const std::vector<Values> rows{{"TRUE", "-9223372036854775808", "5.00", "1e300", "0001-01-01",
                                  "09:30:00.25", "2026-03-29 02:30:00", "2026-12-25T10:00:00+01:00",
                                  "123E4567-E89B-12D3-A456-426614174000", "00501"}};
  job.load(columns, rows);
  Driver again(path, "job2");
  again.load(columns, rows);

  EXPECT_THAT(declared(), ElementsAre("BOOLEAN", "INTEGER", "REAL", "REAL", "DATE", "TIME",
                                      "TIMESTAMP", "TIMESTAMP", "UUID", "TEXT"));
  const Strings row{"1",
                    "-9223372036854775808",
                    "5.0",
                    "1.0e+300",
                    "0001-01-01",
                    "09:30:00.250",
                    "2026-03-29 02:30:00",
                    "2026-12-25T09:00:00Z",
                    "123e4567-e89b-12d3-a456-426614174000",
                    "00501"};
  EXPECT_THAT(query("SELECT * FROM t"), ElementsAre(row, row));
  EXPECT_EQ(again.totals.digest, job.totals.digest);
}

TEST_F(SqliteTypes, ADecimalThatNoDoubleHoldsIsText) {
  SourceColumn wide = source_column("a", Kind::decimal);
  wide.fits_double = false;
  job.load({wide}, {{"0.12345678901234567890"}, {"1.50"}});
  EXPECT_THAT(declared(), ElementsAre("TEXT"));
  EXPECT_THAT(column("SELECT a FROM t"), ElementsAre("0.12345678901234567890", "1.50"));
}

TEST_F(SqliteTypes, ASampledColumnAsksForAWiderTypeAtAValueItCannotHold) {
  SourceColumn empty = source_column("b");
  empty.has_values = false;
  job.plan({source_column("a", Kind::decimal), empty}, true);
  ChunkBuffer chunk;
  EXPECT_EQ(job.encode({{"0.5", {}}}, chunk).digest.rows, 1);
  EXPECT_THROW(job.encode({{"0.12345678901234567890", {}}}, chunk), OutgrownError);
  EXPECT_THROW(job.encode({{"0.5", "7"}}, chunk), OutgrownError);
}

TEST_F(SqliteTypes, NumericColumnsHoldExactNumbersOnly) {
  EXPECT_EQ(stored("NUMERIC", "5.0"), "5");
  EXPECT_EQ(stored("NUMERIC", "-0.0"), "0");
  EXPECT_EQ(stored("NUMERIC", "1e3"), "1000");
  EXPECT_EQ(stored("NUMERIC", "9223372036854775807.000"), "9223372036854775807");
  EXPECT_EQ(stored("NUMERIC", "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(stored("NUMERIC", "1e19"), "1.0e+19");
  EXPECT_EQ(stored("NUMERIC", "9223372036854775809"), "invalid_value");
  EXPECT_EQ(stored("NUMERIC", "0.12345678901234567890"), "invalid_value");
  EXPECT_EQ(stored("decimal ( 5, 2 )", "123.45"), "123.45");
  EXPECT_EQ(stored("DECIMAL(5,2)", "1.005"), "invalid_value");
  EXPECT_EQ(stored("DECIMAL(5,2)", "1234"), "invalid_value");
  EXPECT_EQ(stored("INT", "1.5"), "invalid_value");
  EXPECT_EQ(stored("INT", "abc"), "invalid_value");
}

TEST_F(SqliteTypes, RealColumnsTakeTheNearestValueButNoNaN) {
  EXPECT_EQ(stored("DOUBLE", "0.10000000000000000001"), "0.1");
  EXPECT_EQ(stored("REAL", "-0.0"), "0.0");
  EXPECT_EQ(stored("REAL", "1000000000000000000"), "1.0e+18");
  EXPECT_EQ(stored("REAL", "Infinity"), "Inf");
  EXPECT_EQ(stored("REAL", "NaN"), "invalid_value");
}

TEST_F(SqliteTypes, AValueThatAffinityWouldChangeIsRefused) {
  for (const char* text :
       {"00501", "1.50", "1e3", " 5", "+5", "5.", "-0", "99999999999999999999"}) {
    EXPECT_EQ(stored("STRING", text), "invalid_value") << text;
  }
  EXPECT_EQ(stored("STRING", "501"), "501");
  EXPECT_EQ(stored("STRING", "1.5"), "1.5");
  EXPECT_EQ(stored("STRING", "0x1F"), "'0x1F'");
  EXPECT_EQ(stored("INTERVAL", "3 days"), "'3 days'");
}

TEST_F(SqliteTypes, WhateverNumericAffinityIsGivenReadsBackAsTyped) {
  query("CREATE TABLE t (a STRING)");
  job.plan(one_column);
  constexpr std::string_view kLetters = "0015..eE+- \tx";
  std::mt19937 random(1);
  std::vector<Values> taken;
  Strings typed;
  for (int i = 0; i < 3000; ++i) {
    std::string text(1 + (random() % 5), ' ');
    for (char& letter : text) letter = kLetters[random() % kLetters.size()];
    ChunkBuffer chunk;
    if (code_of([&] { job.encode({{text}}, chunk); }) != "none") continue;
    taken.push_back({text});
    typed.push_back(text);
  }
  job.load(one_column, taken);
  EXPECT_EQ(column("SELECT a FROM t"), typed);
}

TEST_F(SqliteTypes, TextIsKeptWholeOrRefused) {
  EXPECT_EQ(stored("VARCHAR(3)", "äöü"), "'äöü'");
  EXPECT_EQ(stored("VARCHAR(3)", "abcd"), "invalid_value");
  EXPECT_EQ(stored("TEXT", ""), "''");
  EXPECT_EQ(stored("", "00501"), "'00501'");
  EXPECT_EQ(stored("BLOB", ""), "X''");
  EXPECT_EQ(stored("BLOB", "ab", "STRICT"), "X'6162'");
  EXPECT_EQ(stored("BLOB", "\\x00fF"), "X'00FF'");
  EXPECT_EQ(stored("NVARCHAR(3)", "😀😀"), "invalid_value");
  EXPECT_EQ(stored("NVARCHAR(4)", "😀😀"), "'😀😀'");
  EXPECT_EQ(stored("BLOB", "0x"), "X''");
  EXPECT_EQ(stored("BLOB", "\\x0"), "invalid_value");
  EXPECT_EQ(stored("ANY", "00501", "STRICT"), "'00501'");
}

TEST_F(SqliteTypes, TextMayHoldANulByte) {
  job.load(one_column, {{std::string("a\0b", 3)}});
  EXPECT_THAT(column("SELECT hex(a) FROM t"), ElementsAre("610062"));
}

TEST_F(SqliteTypes, TimestampColumnsTakeZonedAndUnzonedValues) {
  EXPECT_EQ(stored("DATETIME", "2026-12-25T09:30:00"), "'2026-12-25 09:30:00'");
  EXPECT_EQ(stored("DATETIME", "2026-12-25 09:30:00+02:00"), "'2026-12-25T07:30:00Z'");
  EXPECT_EQ(stored("TIMESTAMP WITH TIME ZONE", "2026-12-25 09:30:00"), "'2026-12-25T09:30:00Z'");
  EXPECT_EQ(stored("TIMESTAMP(0)", "2026-12-25 09:30:00.5"), "invalid_value");
  EXPECT_EQ(stored("DATE", "20261225x"), "invalid_value");
  EXPECT_EQ(stored("BOOL", "yes"), "1");
}

TEST_F(SqliteTypes, NullIsRefusedByNotNullButNumberedByAnIntegerPrimaryKey) {
  query("CREATE TABLE t (id INTEGER PRIMARY KEY NOT NULL, a TEXT NOT NULL)");
  const std::vector<SourceColumn> columns{source_column("id"), source_column("a")};
  EXPECT_EQ(code_of([&] { job.load(columns, {{"1", {}}}); }), "invalid_value");
  job.load(columns, {{"7", "x"}, {{}, "y"}});
  EXPECT_THAT(column("SELECT id FROM t"), ElementsAre("7", "8"));
}

TEST_F(SqliteTypes, ATableWithoutRowidNumbersNothing) {
  query("CREATE TABLE t (a INTEGER PRIMARY KEY) WITHOUT ROWID");
  EXPECT_EQ(code_of([&] { job.load(one_column, {{std::nullopt}}); }), "invalid_value");
  EXPECT_EQ(job.load(one_column, {{"2"}, {"1"}}).rows_inserted, 2);
}

TEST_F(SqliteTypes, TypeFlagTakesTheUsualNamesAndNoOtherText) {
  Strings headers{"a", "b", "c", "d"};
  std::vector<SourceColumn> columns;
  for (const std::string& header : headers) columns.push_back(source_column(header));
  auto& types = job.assignment.request.input.types;
  for (const char* bad : {"text); DROP TABLE x; --", "integer primary key", "varchar(x)", "char(",
                          "numeric(1,2,3)", "numeric()", ""}) {
    types = {{"a", bad}};
    EXPECT_EQ(code_of([&] { job.plan(columns); }), "bad_usage") << bad;
  }
  types = {{"a", "numeric(5, 2)"}, {"b", "string"}, {"c", "double  precision"}, {"d", "bigint"}};
  job.load(columns, {{"1.50", "00501", "2", "3"}});
  EXPECT_THAT(declared(), ElementsAre("NUMERIC(5,2)", "TEXT", "DOUBLE PRECISION", "BIGINT"));
  EXPECT_THAT(query("SELECT * FROM t"), ElementsAre(Strings{"1.5", "00501", "2.0", "3"}));
}

}  // namespace
}  // namespace waybill::sqlite
