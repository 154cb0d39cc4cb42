#include "tests/worker/sqlite/modes_fixture.h"

namespace waybill::sqlite {
namespace {

using testing::HasSubstr;

using SqliteDeclared = SqliteModesTest;

SourceColumn declared_column(const std::string& header, const ValueType& type) {
  SourceColumn column = source_column(header);
  column.rule.type = type;
  column.rule.inferred = false;
  column.fits_double = false;
  column.declared = {.dialect = "postgresql"};
  return column;
}

TEST_F(SqliteDeclared, ANewTableKeepsEveryValueAndReadsTheSameOnALaterAppend) {
  const std::vector<std::tuple<ValueType, std::string, std::string>> cases{
      {{.kind = Kind::integer, .bits = 16}, "-7", "INTEGER -7"},
      {{.kind = Kind::decimal, .precision = 15, .scale = 2},
       "9999999999999.99",
       "DECIMAL(15,2) 9999999999999.99"},
      {{.kind = Kind::decimal, .precision = 18},
       "999999999999999999",
       "DECIMAL(18,0) 999999999999999999"},
      {{.kind = Kind::decimal, .precision = 16, .scale = 2}, "1.50", "TEXT '1.50'"},
      {{.kind = Kind::decimal}, "0.10000000000000000000001", "TEXT '0.10000000000000000000001'"},
      {{.kind = Kind::real, .bits = 32}, "0.1", "REAL 0.1"},
      {{.kind = Kind::real}, "-Infinity", "REAL -Inf"},
      {{.kind = Kind::text, .length = 5}, "00501", "VARCHAR(5) '00501'"},
      {{.kind = Kind::text}, "", "TEXT ''"},
      {{.kind = Kind::json}, "1.50", "TEXT '1.50'"},
      {{.kind = Kind::bytes}, "\\x00ff", "BLOB X'00FF'"},
      {{.kind = Kind::bytes}, "\\x", "BLOB X''"},
      {{.kind = Kind::timestamp},
       "2026-01-02 03:04:05.000006",
       "TIMESTAMP '2026-01-02 03:04:05.000006'"},
      {{.kind = Kind::timestamp_tz},
       "2026-01-02 03:04:05+00:00",
       "TIMESTAMPTZ '2026-01-02T03:04:05Z'"}};
  for (const auto& [type, text, expected] : cases) {
    query("DROP TABLE IF EXISTS t");
    for (int turn = 0; turn < 2; ++turn) load_columns({declared_column("a", type)}, {{text}});
    EXPECT_THAT(column("SELECT type || ' ' || quote(a) FROM pragma_table_info('t'), t"),
                testing::ElementsAre(expected, expected))
        << message;
  }
}

TEST_F(SqliteDeclared, WhatSqliteCannotHoldIsRefusedWithTheTypeThatTakesIt) {
  const std::vector<std::pair<Kind, std::string>> cases{
      {Kind::real, "NaN"},           {Kind::decimal, "NaN"},
      {Kind::decimal, "-Infinity"},  {Kind::date, "infinity"},
      {Kind::date, "0044-03-15 BC"}, {Kind::timestamp, "10000-01-01 00:00:00"},
      {Kind::time, "24:00:00"}};
  for (const auto& [kind, text] : cases) {
    query("DROP TABLE IF EXISTS t");
    request.input.types = {};
    EXPECT_EQ(load_columns({declared_column("x", {kind})}, {{text}}), "invalid_value") << text;
    EXPECT_THAT(message, HasSubstr("--type x=text"));
    request.input.types = {{"x", "text"}};
    load_columns({declared_column("x", {kind})}, {{text}});
    EXPECT_EQ(rows(), text);
  }
}

TEST_F(SqliteDeclared, NotNullAndThePrimaryKeyCarryOver) {
  std::vector columns{declared_column("a", {}), declared_column("b", {}), declared_column("c", {}),
                      declared_column("d", {})};
  columns[0].declared = {.key_position = 2};
  columns[1].declared = {.dialect = "sqlite", .type = "nchar(3)", .key_position = 1};
  columns[2].declared = {.not_null = true};
  merge_on({"c", "d"});
  load_columns(columns, {{"1", "2", "3", "4"}});
  EXPECT_EQ(rows("SELECT type, \"notnull\", pk FROM pragma_table_info('t')"),
            "TEXT:1:2 NCHAR(3):1:1 TEXT:1:0 TEXT:0:0");
}

TEST_F(SqliteDeclared, AColumnWithoutATypeTakesValuesAsTheSourceHasThem) {
  query("CREATE TABLE t (a, b, c, d BLOB)");
  load_columns({declared_column("a", {Kind::integer}), declared_column("b", {Kind::bytes}),
                declared_column("c", {}), declared_column("d", {})},
               {{"1", "\\x41", "1", "0x41"}});
  EXPECT_EQ(rows("SELECT quote(a), quote(b), quote(c), d FROM t"), "1:X'41':'1':0x41");
}

}  // namespace
}  // namespace waybill::sqlite
