// Values that the server would read by the role's settings, or refuse without naming their row.

#include <fmt/core.h>

#include "tests/system/postgres_fixture.h"

namespace waybill::test::postgres_values {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string csv_of(const std::string& text) {
  std::string csv = "id,v\n1,\"";
  for (const char byte : text) csv.append(byte == '"' ? 2 : 1, byte);
  return csv + "\"\n";
}

class PostgresValues : public PostgresLoad {
 protected:
  void make_table(const std::string& type) {
    query(fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, v {})", type));
  }
  void set(const std::string& setting) { query("ALTER DATABASE " + database + " SET " + setting); }
  void use_encoding(const std::string& encoding) {
    query(fmt::format(
        "CREATE DATABASE {}_own TEMPLATE template0 ENCODING '{}' LC_COLLATE 'C' LC_CTYPE 'C'",
        database, encoding));
    url = server.url(database + "_own");
    direct_url = url + "?client_encoding=UTF8";
  }
  Rows printed(const std::string& columns = "v") const {
    return query("SET DateStyle = ISO; SET TimeZone = UTC; SELECT " + columns +
                 " FROM t ORDER BY id");
  }

  // What a column of that type makes of the text, as the server prints it.
  std::string stored(const std::string& type, const std::string& text,
                     const Arguments& flags = {}) {
    make_table(type);
    load(csv_of(text), with(kAppend, flags));
    return printed().at(0).at(0);
  }

  std::string refusal(const std::string& type, const std::string& text,
                      const Arguments& flags = {}) {
    make_table(type);
    const std::string error = error_of(load(csv_of(text), with(kAppend, flags), 3));
    EXPECT_THAT(error, AllOf(StartsWith("invalid_value"), HasSubstr("line 2, column \"v\"")));
    EXPECT_EQ(printed(), Rows{});
    return error;
  }

  const Arguments rejecting = with(kAppend, {"--max-rejects", "9", "--rejects", "bad.csv"});
};

TEST_F(PostgresValues, MoneyIsReadAsANumberIs) {
  make_table("money");
  load("id;v\n1;12,50\n2;1.200,75\n", with(kAppend, {"--check", "sum(v) = 1213.25"}));
  EXPECT_EQ(printed("v::numeric"), (Rows{{"12.50"}, {"1200.75"}}));
  replace("id;v\n1;12,50 €\n2;1.200,75 €\n");
  EXPECT_EQ(printed("v::numeric"), (Rows{{"12.50"}, {"1200.75"}}));
  EXPECT_THAT(error_of(replace("id;v\n1;1.200 €\n", {}, 3)), HasSubstr("--decimal"));
  EXPECT_EQ(stored("money", "1.200,50 €", {"--decimal", "comma"}), "$1,200.50");
  EXPECT_EQ(stored("money", "($1,200.50)"), "-$1,200.50");
  EXPECT_EQ(stored("money", "12,50"), "$12.50");
  EXPECT_THAT(refusal("money", "12,50", {"--decimal", "point"}), HasSubstr("--decimal"));
  EXPECT_THAT(refusal("money", "NaN"), HasSubstr("not a number"));
  EXPECT_THAT(refusal("money", "1.005"), HasSubstr("--round"));
  EXPECT_EQ(stored("money", "1.005", {"--round", "v"}), "$1.01");
  EXPECT_THAT(refusal("money[]", R"({"12,50"})"), HasSubstr("not a number"));
  EXPECT_EQ(stored("money[]", "[12.5, -3]"), "{$12.50,-$3.00}");
}

TEST_F(PostgresValues, DatesWithinOtherTypesFollowTheFlagsAndNotTheRole) {
  query("CREATE TYPE stay AS (guest text, nights daterange)");
  set("DateStyle = 'SQL, MDY'");
  const Arguments day_first{"--date-order", "dmy"};
  EXPECT_EQ(stored("date[]", "{01/02/2026}", day_first), "{2026-02-01}");
  EXPECT_EQ(stored("stay[]", R"x({"(Ann,\"[01/02/2026,02/02/2026)\")"})x", day_first),
            R"x({"(Ann,\"[2026-02-01,2026-02-02)\")"})x");
  set("DateStyle = 'SQL, DMY'");
  EXPECT_EQ(stored("datemultirange", "{[01/02/2026,)}", {"--date-order", "mdy"}),
            "{[2026-01-02,)}");
  EXPECT_THAT(refusal("date[]", "{01/02/2026}"), HasSubstr("--date-order"));
  EXPECT_EQ(stored("date[]", "{2026-01-02,-infinity,0044-03-15 BC}"),
            R"({2026-01-02,-infinity,"0044-03-15 BC"})");
}

TEST_F(PostgresValues, TimesWithinOtherTypesFollowTheFlagsAndNotTheRole) {
  EXPECT_EQ(stored("tstzrange", "[2026-06-01 12:00,)"), R"(["2026-06-01 12:00:00+00",))");
  set("TimeZone = 'Asia/Tokyo'");
  const Arguments berlin{"--timezone", "Europe/Berlin"};
  query(
      "DROP TABLE t; CREATE TABLE t (id int, v tstzrange, zone text DEFAULT"
      " current_setting('TimeZone'))");
  EXPECT_THAT(load(csv_of("[2026-06-01 12:00,)"), with(kAppend, berlin)).at("warnings").dump(),
              Not(HasSubstr("no effect")));
  EXPECT_EQ(printed("v, zone"), (Rows{{R"(["2026-06-01 10:00:00+00",))", "Asia/Tokyo"}}));
  EXPECT_THAT(refusal("tstzrange", "[2026-06-01 12:00,)"), HasSubstr("--timezone"));
  EXPECT_THAT(refusal("timestamptz[]", "{2026-10-25 02:30}", berlin), HasSubstr("--dst"));
  EXPECT_THAT(refusal("timetz", "12:00"), HasSubstr("no offset"));
  EXPECT_EQ(stored("timetz", "12:00", {"--timezone", "UTC"}), "12:00:00+00");
  EXPECT_EQ(stored("timetz", "12:00+02"), "12:00:00+02");
  EXPECT_EQ(stored("timestamptz[]", "{2026-06-01T12:00+02:00}"), R"({"2026-06-01 10:00:00+00"})");
}

TEST_F(PostgresValues, ALocalTimeNeedsAZoneUnlessTheDatabaseIsInUtc) {
  set("TimeZone = 'Etc/GMT'");
  EXPECT_EQ(stored("timestamptz", "2026-06-01 12:00"), "2026-06-01 12:00:00+00");
  set("TimeZone = 'Europe/London'");
  for (const char* local : {"2026-06-01 12:00", "2026-01-01 12:00:00", "2026-06-01"}) {
    EXPECT_THAT(refusal("timestamptz", local), HasSubstr("--timezone Europe/London"));
  }
  EXPECT_EQ(stored("timestamptz", "2026-06-01 12:00", {"--timezone", "Europe/London"}),
            "2026-06-01 11:00:00+00");
  EXPECT_EQ(stored("timestamptz", "2026-06-01 12:00", {"--timezone", "UTC"}),
            "2026-06-01 12:00:00+00");
  EXPECT_EQ(stored("timestamptz", "2026-06-01T12:00:00Z"), "2026-06-01 12:00:00+00");
  EXPECT_EQ(stored("timestamptz", "1780315200", {"--date-format", "v=%s"}),
            "2026-06-01 12:00:00+00");
  EXPECT_EQ(stored("timestamptz", "infinity"), "infinity");
  EXPECT_EQ(stored("timestamp", "2026-06-01 12:00"), "2026-06-01 12:00:00");
}

TEST_F(PostgresValues, SoDoesTheBoundOfAWindow) {
  set("TimeZone = 'Europe/Berlin'");
  make_table("timestamptz");
  query("INSERT INTO t VALUES (2, '2026-06-01 00:30'), (3, '2026-06-02 00:30')");
  const auto window = [&](const std::string& from, const std::string& to) {
    return Arguments{"--table", "t",      "--mode", "window", "--window",
                     "v",       "--from", from,     "--to",   to};
  };
  const std::string csv = csv_of("2026-06-01T12:00:00Z");
  EXPECT_THAT(error_of(load(csv, window("2026-06-01T00:00Z", "2026-06-02"), 2)),
              AllOf(HasSubstr("--to"), HasSubstr("--timezone Europe/Berlin")));
  load(csv, with(window("2026-06-01", "2026-06-02"), {"--timezone", "Europe/Berlin"}));
  EXPECT_EQ(printed("id"), (Rows{{"1"}, {"3"}}));
  load(csv, window("2026-06-01T00:00Z", "2026-06-02T00:00Z"));
  EXPECT_EQ(printed("id"), (Rows{{"1"}}));
}

TEST_F(PostgresValues, AJsonArrayLoadsIntoAnArray) {
  query(
      "CREATE TYPE mood AS ENUM ('glad', 'so so');"
      "CREATE TABLE t (id int, tags text[], grid int[], docs jsonb[], moods mood[])");
  const std::string rows =
      R"({"id":1,"tags":["a","b"],"grid":[[1,2.0],[3,null]],"docs":[{"a":"\""},"x",[1]]})"
      "\n"
      R"({"id":2,"tags":["","NULL",null,"x,\"y\\ {\u00e9\n}",5],"grid":[],"moods":["so so"]})"
      "\n";
  sandbox.json(with({"load", sandbox.write("t.jsonl", rows), url}, kAppend));
  EXPECT_EQ(printed("to_jsonb(tags), grid, to_jsonb(docs), moods"),
            (Rows{{R"(["a", "b"])", "{{1,2},{3,NULL}}", R"([{"a": "\""}, "x", [1]])", "NULL"},
                  {R"(["", "NULL", null, "x,\"y\\ {é\n}", "5"])", "{}", "NULL", R"({"so so"})"}}));
  EXPECT_EQ(stored("text[]", R"( [ "a" , "b" ] )"), "{a,b}");
}

TEST_F(PostgresValues, SoDoesAParquetList) {
  if (!std::filesystem::exists(test_program("waybill-parquet"))) {
    GTEST_SKIP() << "this build has no Apache Arrow";
  }
  query("CREATE TABLE t (id int, tags text[], days date[], reals float8[], raw bytea[])");
  output_of({in_build("tests/write-parquet-table"), sandbox.path("t.parquet"), "tags",
             "list<item: string>", R"([["a", "b c", null]])", "days", "list<item: date32[day]>",
             "[[0]]", "reals", "list<item: double>", "[[0.1, NaN, -Inf]]", "raw",
             "list<item: binary>", R"([["A"]])"});
  sandbox.json(with({"load", "t.parquet", url}, kAppend));
  EXPECT_EQ(printed("tags, days, reals, raw[1]"),
            (Rows{{R"({a,"b c",NULL})", "{1970-01-01}", "{0.1,NaN,-Infinity}", "\\x41"}}));
}

TEST_F(PostgresValues, TheServersOwnSpellingsLoadAsItReadsThem) {
  query("CREATE TYPE pair AS (a text, b text[]); CREATE DOMAIN list AS int[]");
  for (const auto& [type, text] : std::vector<std::pair<std::string, std::string>>{
           {"text[]", R"( { a b , "c" , \"d\ , null, "null", nul\l, "" } )"},
           {"int[]", "[0:1][-1:-1] = {{1},{+2}}"},
           {"list[]", R"({"{1}","{2,3}"})"},
           {"float8[]", "{1e300,-0,NaN,-Infinity,inf}"},
           {"numeric[]", "{1.50,1e400,NaN}"},
           {"tstzrange", R"(["0001-01-01 00:00:00+00:53:28","9999-12-31 23:59:59-05"])"},
           {"timestamptz", "9999-12-31 23:59:59-05"},
           {"bytea[]", R"({"\\x00FF","\\x"})"},
           {"box[]", "{(1,1),(0,0);(2,2),(1,1)}"},
           {"pair[]", R"x({"( a\"\"\"b\"c,\"{\"\"x y\"\"}\")","(,)"})x"},
           {"numrange", R"( ("1.0",2] )"},
           {"int4multirange", "{ empty , [1,2] }"},
           {"json", R"( {"a":"\u0000\ud800", "b":[1e999,-0.5E+1,{},[]]} )"}}) {
    EXPECT_EQ(stored(type, text), value(fmt::format("SELECT $${}$$::{}", text, type)));
  }
}

TEST_F(PostgresValues, ABadValueIsRefusedWithItsRow) {
  query("CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TYPE pair AS (a int, b mood)");
  EXPECT_THAT(refusal("mood", "mad"),
              AllOf(HasSubstr("\"glad\", \"sad\""), HasSubstr("ADD VALUE")));
  EXPECT_THAT(refusal("pair", "(1,mad)"), HasSubstr("holds \"mad\", which is none of"));
  EXPECT_THAT(refusal("jsonb", R"({"a":"\u0000"})"), HasSubstr("json or text"));
  EXPECT_THAT(refusal("int[]", "{1,x}"), HasSubstr("not a whole number"));
  EXPECT_THAT(refusal("int[]", "[[1],[2,3]]"), HasSubstr("unequal"));
  for (const char* text : {"1,2", "{1,2", "{1,,2}", "{1}2", "{1,{2}}", "[1,]", "['1']"}) {
    refusal("int[]", text);
  }
  for (const char* text : {"{'a':1}", "[1,]", "01", "{\"a\":1,}", "[1}", "\"\\ud800\"", "1 2"}) {
    refusal("jsonb", text);
  }
  refusal("pair", "(1)");
  refusal("int4range", "[5,1)");
}

TEST_F(PostgresValues, ARowWithABadValueCanBeSetAside) {
  query("CREATE TYPE mood AS ENUM ('glad'); CREATE TABLE t (id int, m mood, a int[], j jsonb)");
  const Json report = load(
      "id,m,a,j\n1,glad,{1},1\n2,mad,{1},1\n3,glad,{x},1\n4,glad,[4],\"\"\"\\u0000\"\"\"\n"
      "5,,[5],\n6,\"\",\"\",\"\"\n",
      rejecting);
  EXPECT_EQ(report.at("rejected_rows"), 3);
  EXPECT_EQ(printed("id, a"), (Rows{{"1", "{1}"}, {"5", "{5}"}, {"6", "NULL"}}));
}

TEST_F(PostgresValues, SoCanOneWithACharacterThatTheDatabaseLacks) {
  use_encoding("LATIN1");
  EXPECT_THAT(refusal("text", "5 €"), AllOf(HasSubstr("U+20AC"), HasSubstr("LATIN1")));
  refusal("jsonb", R"("\u20ac")");
  refusal("text[]", R"(["\u20ac"])");
  EXPECT_EQ(stored("jsonb", R"("\u00e4")"), "\"ä\"");
  make_table("varchar(2)");
  EXPECT_EQ(load("id,v,w\n1,äö,€\n2,€,\n", with(rejecting, {"--exclude", "w"})).at("rejected_rows"),
            1);
  EXPECT_EQ(printed(), Rows{{"äö"}});
}

TEST_F(PostgresValues, ADatabaseWithoutAnEncodingCountsBytes) {
  use_encoding("SQL_ASCII");
  EXPECT_EQ(stored("varchar(3)", "€"), "€");
  EXPECT_THAT(refusal("varchar(2)", "€"), HasSubstr("2 bytes"));
}

}  // namespace
}  // namespace waybill::test::postgres_values
