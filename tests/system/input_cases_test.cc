// Kinds of fault that users of other loaders have met. Those that need public data are in
// public_data_test.cc.

#include <fmt/core.h>

#include <set>

#include "tests/system/load_fixture.h"

namespace waybill::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

class InputCases : public LoadFixture {
 protected:
  // Loads into a fresh table, which has these columns if any are given.
  Json load_anew(const std::string& columns, std::string_view csv, Arguments flags = {},
                 int status = 0) {
    target->query("DROP TABLE IF EXISTS t");
    if (!columns.empty()) {
      target->query("CREATE TABLE t (" + columns + ")");
      flags.insert(flags.end(), {"--mode", "append"});
    }
    return load(csv, flags, status);
  }

  // Returns the message.
  std::string refusal(const std::string& columns, std::string_view csv,
                      const Arguments& flags = {}) {
    const std::string message =
        expect_refusal(load_anew(columns, csv, flags, kBadData), "invalid_value");
    if (!columns.empty()) {
      EXPECT_EQ(target->count("t"), 0);
    }
    return message;
  }

  int64_t count_where(const std::string& condition) {
    return target->count("t WHERE " + condition);
  }

  static std::vector<std::string> warnings_of(const Json& report) { return report.at("warnings"); }

  static std::string ones_and_then(const std::string& last) {
    std::string csv = "a\n";
    for (int row = 0; row < 200'000; ++row) csv += "1\n";
    return csv + last + "\n";
  }

  static constexpr int kBadUsage = 2;
  static constexpr int kBadData = 3;
};
FOR_EACH_TARGET(InputCases);

TEST_P(InputCases, TheEmptyStringNullAndLeadingZerosStayAsTheyAre) {
  load("id,a,zip\n1,\"\",00501\n2,,10001\n3,x,\n");
  EXPECT_EQ(target->query("SELECT a, zip FROM t ORDER BY id"),
            (Rows{{"", "00501"}, {"NULL", "10001"}, {"x", "NULL"}}));
}

TEST_P(InputCases, ALateFractionMakesADecimal) {
  load(ones_and_then("1.5"));
  EXPECT_EQ(std::stod(target->value("SELECT sum(a) FROM t")), 200'001.5);
  EXPECT_EQ(count_where("a = 1.5"), 1);
}

TEST_P(InputCases, ALateWordMakesTextAndTheHintAboutNull) {
  EXPECT_THAT(warnings_of(load(ones_and_then("n/a"))), Contains(HasSubstr("--null n/a")));
  EXPECT_EQ(target->query("SELECT a, count(*) FROM t GROUP BY a ORDER BY a"),
            (Rows{{"1", "200000"}, {"n/a", "1"}}));
}

TEST_P(InputCases, TheFirstAndLastDaysAndASkippedWallTimeAreOrdinary) {
  sandbox.set_variable("TZ", "Europe/Berlin");
  load("d,t\n0001-01-01,2026-03-29 02:30:00\n31.12.9999,\n");
  EXPECT_EQ(count_where("d = '0001-01-01' AND t = '2026-03-29 02:30:00'"), 1);
  EXPECT_EQ(count_where("d = '9999-12-31'"), 1);
}

TEST_P(InputCases, AByteOrderMarkAndWordsOfSqlMakeOrdinaryNames) {
  sandbox.write("in.csv", "\xEF\xBB\xBF\"id\",select\n1,x\n");
  sandbox.json({"load", "in.csv", target->url(), "--table", "a\"b; drop table x"});
  EXPECT_EQ(target->query(R"(SELECT id, "select" FROM "a""b; drop table x")"), (Rows{{"1", "x"}}));
}

// Rows of an odd length put each of their bytes at the end of some read.
TEST_P(InputCases, AQuotedLineBreakIsOneRowOnEveryBoundary) {
  constexpr int kRows = 9 * 16'384;
  std::string csv = "a,b\n";
  for (int row = 0; row < kRows; ++row) csv += "1,\"x\r\n\"\r\n";
  load(csv, {"--max-rows", "9973"});
  EXPECT_EQ(target->query("SELECT a, b, count(*) FROM t GROUP BY a, b"),
            (Rows{{"1", "x\r\n", std::to_string(kRows)}}));
  EXPECT_EQ(load_anew("", "a,b\n1,\"\na,b\n\"\n2,\"\n\"\n", {"--max-rows", "1"}).at("chunks"), 2);
  EXPECT_EQ(target->query("SELECT b FROM t ORDER BY a"), (Rows{{"\na,b\n"}, {"\n"}}));
}

TEST_P(InputCases, NothingIsCutOrRoundedToFit) {
  EXPECT_THAT(refusal("x numeric(5,2)", "x\n1.005\n"),
              AllOf(HasSubstr("line 2"), HasSubstr("--round")));
  EXPECT_THAT(refusal("x varchar(3)", "x\nabcd\n"), HasSubstr("longer"));
}

TEST_P(InputCases, IdenticalRowsAllCountInTheDigest) {
  std::set<std::string> digests;
  for (const char* rows : {"", "1\n", "1\n1\n"}) {
    digests.insert(
        load_anew("a bigint", std::string("a\n") + rows).at("digest").get<std::string>());
  }
  EXPECT_EQ(digests.size(), 3);
  EXPECT_EQ(target->count("t"), 2);
}

TEST_P(InputCases, RowsOfAMebibyteGoInFramesOfBoundedSize) {
  const std::string value(size_t{1} << 20U, 'x');
  std::string csv = "id,a\n";
  for (int row = 0; row < 6; ++row) csv += fmt::format("{},\"{}\"\n", row, value);
  EXPECT_EQ(load(csv, {"--frame-bytes", "2MiB"}).at("chunks"), 6);
  EXPECT_TRUE(target->query("SELECT a FROM t") == Rows(6, {value}));
}

TEST_P(InputCases, AnOpenQuoteStopsAnEndlessStream) {
  Process process = sandbox.start(command({"--max-row-bytes", "1MiB"}, "-"), {.pipe_input = true});
  process.write("a,b\n1,2\n3,\"x\n");
  const std::string more = make_csv(10'000);
  size_t written = 0;
  while (written < (size_t{16} << 20U) && process.write(more)) written += more.size();
  EXPECT_LT(written, size_t{4} << 20U);
  EXPECT_THAT(expect_refusal(process.wait().json(), "row_bytes_exceeded"),
              HasSubstr("line 3: the quote that opens field 2"));
}

TEST_P(InputCases, RoundingIsCountedAndGivesTheDigestOfTheRoundedFile) {
  const std::string columns = "x numeric(5,2), n bigint, s " + target->dialect().timestamp + "(0)";
  const Json clean = load_anew(columns,
                               "x,n,s\n1.01,3,2027-01-01 00:00:00\n-100,-1,\n"
                               "0,7,2026-01-01 10:00:00\n2.5,,\n");
  const std::string csv =
      "x,n,s\n1.005,2.5,2026-12-31 23:59:59.5\n-99.995,-0.5,\n"
      "0.0004,7.0,2026-01-01 10:00:00.000\n2.500,,\n";
  const Json rounded = load_anew(columns, csv, {"--round", "all", "--max-rows", "2"});
  EXPECT_EQ(clean.at("rounded_values"), 0);
  EXPECT_EQ(rounded.at("rounded_values"), 6);
  EXPECT_EQ(rounded.at("digest"), clean.at("digest"));
  EXPECT_EQ(count_where("x = 1.01 AND n = 3"), 1);
  EXPECT_THAT(refusal(columns, csv, {"--round", "X"}), HasSubstr("column \"n\""));

  sandbox.write("in.csv", "x,n,s\n1.005,1,\n");
  const Outcome outcome = sandbox.run(
      {"load", "in.csv", target->url(), "--table", "t", "--mode", "append", "--round", "x"});
  EXPECT_THAT(outcome.out, HasSubstr("Rounded 1 value")) << outcome;
}

TEST_P(InputCases, LocalTimesGoIntoAZonedColumnByTheirZone) {
  const std::string columns = "z " + target->dialect().zoned_timestamp;

  const std::string csv = "z\n2026-07-01 12:00:00\n2026-10-25 02:30:00\n";
  EXPECT_THAT(refusal(columns, csv, {"--timezone", "Europe/Berlin"}),
              AllOf(HasSubstr("line 3"), HasSubstr("--dst")));
  load_anew(columns, csv, {"--timezone", "Europe/Berlin", "--dst", "later"});
  EXPECT_EQ(count_where("z IN ('2026-07-01T10:00:00Z', '2026-10-25T01:30:00Z')"), 2);

  EXPECT_THAT(warnings_of(load_anew("", csv, {"--timezone", "Europe/Berlin"})),
              Contains(HasSubstr("--timezone has no effect")));
  EXPECT_EQ(count_where("z = '2026-10-25 02:30:00'"), 1);
}

TEST_P(InputCases, APatternSetsANewColumnsTypeAndReadsAnExistingOnes) {
  const Arguments flags{"--date-format", "ship_day=%d%m%y"};
  for (const char* columns : {"", "ship_day date"}) {
    load_anew(columns, "Ship Day\n251226\n010299\n", flags);
    EXPECT_EQ(count_where("ship_day IN ('2026-12-25', '1999-02-01')"), 2);
  }
  EXPECT_THAT(refusal("", "Ship Day\n251226\n2026-12-25\n", flags),
              AllOf(HasSubstr("line 3"), HasSubstr("%d%m%y")));
}

TEST_P(InputCases, AFlagForAColumnThatCannotTakeItIsBadUsage) {
  const auto usage = [&](const Arguments& flags) {
    return load_anew("price bigint", "price\n1\n", flags, kBadUsage)
        .at("error")
        .at("message")
        .get<std::string>();
  };
  EXPECT_THAT(usage({"--round", "prise"}), HasSubstr("Did you mean \"price\"?"));
  EXPECT_THAT(usage({"--date-format", "prise=%F"}), HasSubstr("Did you mean \"price\"?"));
  EXPECT_THAT(usage({"--date-format", "price=%F"}), HasSubstr("spells a date"));
  EXPECT_THAT(usage({"--dst", "later"}), HasSubstr("--timezone"));
}

TEST_P(InputCases, ADumpWithEscapesAndATrailerLoads) {
  const Json report =
      load("id\tnote\n1\t\"a\\tb\n2\t\\N\n(2 rows)\n\n",
           {"--quote", "none", "--escape", "\\", "--null", "\\N", "--skip-last", "1"});
  EXPECT_EQ(target->query("SELECT note FROM t ORDER BY id"), (Rows{{"\"a\tb"}, {"NULL"}}));
  EXPECT_THAT(warnings_of(report), Contains(HasSubstr("(2 rows)")));
}

}  // namespace
}  // namespace waybill::test
