#include "common/values/numbers.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>

#include "tests/common/values/rules.h"

namespace waybill::test {
namespace {

std::string integer(std::string_view text, const ValueRule& rule = declared_rule(Kind::integer)) {
  int64_t value = 0;
  const Misfit misfit = read_integer(text, rule, value);
  return misfit == Misfit::none ? std::to_string(value) : refused(misfit);
}

std::string decimal(std::string_view text, const ValueRule& rule = declared_rule(Kind::decimal)) {
  Decimal value;
  const Misfit misfit = read_decimal(text, rule, value);
  if (misfit != Misfit::none) return refused(misfit);
  std::string written;
  append_decimal(value, written);
  return written;
}

std::string real(std::string_view text, const ValueRule& rule = declared_rule(Kind::real)) {
  double value = 0;
  const Misfit misfit = read_real(text, rule, value);
  return misfit == Misfit::none ? fmt::format("{}", value) : refused(misfit);
}

std::string boolean(std::string_view text, const ValueRule& rule) {
  bool value = false;
  const Misfit misfit = read_boolean(text, rule, value);
  return misfit == Misfit::none ? fmt::format("{}", value) : refused(misfit);
}

std::optional<double> as_double(std::string_view text) {
  Decimal value;
  EXPECT_EQ(read_decimal(text, declared_rule(Kind::decimal), value), Misfit::none) << text;
  double nearest = 0;
  return fits_double(value, nearest) ? std::optional(nearest) : std::nullopt;
}

TEST(Booleans, OnlyADeclaredColumnTakesMoreThanTrueAndFalse) {
  EXPECT_EQ(boolean("true", inferred_rule(Kind::boolean)), "true");
  EXPECT_EQ(boolean("FALSE", inferred_rule(Kind::boolean)), "false");
  for (const char* word : {"t", "Y", "yes", "1"}) {
    EXPECT_EQ(boolean(word, declared_rule(Kind::boolean)), "true");
    EXPECT_EQ(boolean(word, inferred_rule(Kind::boolean)), refused(Misfit::spelling));
  }
  EXPECT_EQ(boolean(" No ", declared_rule(Kind::boolean)), "false");
  EXPECT_EQ(boolean("2", declared_rule(Kind::boolean)), refused(Misfit::spelling));
}

TEST(Integers, ReachTheEndsOfTheirRangeAndNoFurther) {
  EXPECT_EQ(integer("9223372036854775807"), "9223372036854775807");
  EXPECT_EQ(integer("-9223372036854775808"), "-9223372036854775808");
  for (const char* text : {"9223372036854775808", "18446744073709551617", "1e19", "1e9999999999"}) {
    EXPECT_EQ(integer(text), refused(Misfit::range)) << text;
  }
  ValueRule small = declared_rule(Kind::integer);
  small.type.bits = 16;
  EXPECT_EQ(integer("-32768", small), "-32768");
  EXPECT_EQ(integer("32768", small), refused(Misfit::range));
}

TEST(Integers, OnlyADeclaredColumnTakesCodesAndWholeDecimals) {
  for (const char* text : {"00500", "+500", "500.00", "5e2", "500."}) {
    EXPECT_EQ(integer(text), "500") << text;
    EXPECT_EQ(integer(text, inferred_rule(Kind::integer)), refused(Misfit::spelling)) << text;
  }
  EXPECT_EQ(integer("5.5"), refused(Misfit::too_precise));
}

TEST(Decimals, RefuseWhatIsNoNumber) {
  for (const char* text : {"", " ", "-", ".", "1e", "e1", "1 2", "--1", "1.2.3", "0x10", "NaN"}) {
    EXPECT_EQ(decimal(text), refused(Misfit::spelling)) << text;
  }
}

TEST(Decimals, KeepEveryDigitAndTheirScale) {
  EXPECT_EQ(decimal(" 1.50 "), "1.50");
  EXPECT_EQ(decimal("-0.00"), "0.00");
  EXPECT_EQ(decimal("-.005"), "-0.005");
  EXPECT_EQ(decimal("1e3"), "1000");
  EXPECT_EQ(decimal("1.5E-70"), "15e-71");
  EXPECT_EQ(decimal("1234567890123456789012.3456789"), "1234567890123456789012.3456789");
}

TEST(Decimals, AreNeverRoundedOrCut) {
  ValueRule rule = declared_rule(Kind::decimal);
  rule.type.precision = 5;
  rule.type.scale = 2;
  EXPECT_EQ(decimal("999.99", rule), "999.99");
  EXPECT_EQ(decimal("1.5000", rule), "1.5000");
  EXPECT_EQ(decimal("0e9", rule), "0");
  EXPECT_EQ(decimal("1.005", rule), refused(Misfit::too_precise));
  EXPECT_EQ(decimal("1000", rule), refused(Misfit::range));
  EXPECT_EQ(decimal("1e3", rule), refused(Misfit::range));
}

TEST(Decimals, AnInferredColumnTakes38DigitsAndNoCodes) {
  const ValueRule rule = inferred_rule(Kind::decimal);
  EXPECT_EQ(decimal(std::string(38, '9'), rule), std::string(38, '9'));
  EXPECT_EQ(decimal(std::string(39, '9'), rule), refused(Misfit::range));
  EXPECT_EQ(decimal("0E8", rule), refused(Misfit::spelling));
  EXPECT_EQ(decimal("0.0e+00", rule), "0.0");
}

TEST(Decimals, AreReadOnlyAsTheirSpellingSays) {
  ValueRule rule = declared_rule(Kind::decimal);
  EXPECT_EQ(decimal("1,234.56", rule), "1234.56");
  EXPECT_EQ(decimal("15,224", rule), refused(Misfit::ambiguous_mark));
  EXPECT_EQ(decimal("2,4", rule), refused(Misfit::ambiguous_mark));
  rule.spelling = {.decimal_mark = DecimalMark::comma, .grouped_digits = true};
  EXPECT_EQ(decimal("15,224", rule), "15.224");
  EXPECT_EQ(decimal("15.224", rule), "15224");
  EXPECT_EQ(decimal("1.5", rule), refused(Misfit::ambiguous_mark));
  rule.spelling = {};
  EXPECT_EQ(decimal("1.5", rule), "1.5");
  EXPECT_EQ(decimal("0.234", rule), "0.234");
  EXPECT_EQ(decimal("1.234", rule), refused(Misfit::ambiguous_mark));
  EXPECT_THAT(explain(Misfit::ambiguous_mark, rule), testing::HasSubstr("--decimal"));
}

TEST(Decimals, FitADoubleOnlyAsItsShortestForm) {
  EXPECT_EQ(as_double("-1048.36058"), -1048.36058);
  EXPECT_EQ(as_double("10.357019999999999"), 10.357019999999999);
  EXPECT_EQ(as_double("1.50000000000000000000"), 1.5);
  EXPECT_EQ(as_double("0e400"), 0.0);
  EXPECT_EQ(as_double("0.10000000000000001"), 0.1);
  for (const char* text :
       {"9007199254740993", "18446744073709551616", "0.10000000000000002001", "1e400", "1e-400"}) {
    EXPECT_EQ(as_double(text), std::nullopt) << text;
  }
}

TEST(Reals, TakeTheNearestValueButNeverOverflowOrVanish) {
  ValueRule narrow = declared_rule(Kind::real);
  narrow.type.bits = 32;
  EXPECT_EQ(real("0.1", narrow), fmt::format("{}", double{0.1F}));
  EXPECT_EQ(real("1e39", narrow), refused(Misfit::range));
  EXPECT_EQ(real("1e309"), refused(Misfit::range));
  EXPECT_EQ(real("1e-400"), refused(Misfit::range));
}

TEST(Reals, AnInferredColumnTakesNeitherWordsNorIntegersThatItWouldChange) {
  EXPECT_EQ(real("NaN"), "nan");
  EXPECT_EQ(real("-Infinity"), "-inf");
  EXPECT_EQ(real("NaN", inferred_rule(Kind::real)), refused(Misfit::spelling));
  EXPECT_EQ(real("9007199254740993", inferred_rule(Kind::real)), refused(Misfit::too_precise));
}

TEST(Reals, ReadBackAsTheDoubleThatWasPrinted) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5'000; ++i) {
    const auto value = std::bit_cast<double>(random());
    if (!std::isfinite(value)) continue;
    const std::string text = fmt::format("{}", value);
    ASSERT_EQ(real(text, inferred_rule(Kind::real)), text);
    ASSERT_EQ(as_double(text), value);
  }
}

// A space in front changes no number, but keeps it off the fast path.
TEST(Numbers, ReadTheSameOnTheFastPathAsOnTheGeneralOne) {
  constexpr std::string_view kOthers = "..,,-+e/:\x80\xff";
  std::mt19937 random(2);
  for (int i = 0; i < 30'000; ++i) {
    std::string text(1 + (random() % 21), '0');
    for (char& byte : text) byte = static_cast<char>('0' + (random() % 10));
    for (auto others = random() % 3; others > 0; --others) {
      text[random() % text.size()] = kOthers[random() % kOthers.size()];
    }
    const ValueRule rule{.type = {.precision = random() % 2 == 0 ? 0U : 12U, .scale = 4},
                         .spelling = {.decimal_mark = static_cast<DecimalMark>(random() % 3)},
                         .inferred = random() % 2 == 0};
    ASSERT_EQ(integer(text, rule), integer(" " + text, rule)) << text;
    ASSERT_EQ(decimal(text, rule), decimal(" " + text, rule)) << text;
    ASSERT_EQ(real(text, rule), real(" " + text, rule)) << text;
  }
}

ValueRule rounding_rule(ValueType type) {
  return {.type = type, .spelling = {.decimal_mark = DecimalMark::point}, .round = true};
}

TEST(Rounding, GoesHalfAwayFromZero) {
  const ValueRule cents = rounding_rule({.kind = Kind::decimal, .precision = 5, .scale = 2});
  EXPECT_EQ(decimal("1.005", cents), "1.01");
  EXPECT_EQ(decimal("-1.005", cents), "-1.01");
  EXPECT_EQ(decimal("1.00499999999999999999999", cents), "1.00");
  EXPECT_EQ(decimal("99.995", cents), "100.00");
  EXPECT_EQ(decimal("5e-3", cents), "0.01");
  EXPECT_EQ(decimal("-0.0009", cents), "0.00");
  EXPECT_EQ(decimal("1.5", cents), "1.5");
  EXPECT_EQ(decimal("150", rounding_rule({.kind = Kind::decimal, .precision = 3, .scale = -2})),
            "200");
  EXPECT_EQ(
      decimal("99999999999999999999.5", rounding_rule({.kind = Kind::decimal, .precision = 38})),
      "100000000000000000000");
  EXPECT_EQ(integer("-2.5", rounding_rule({.kind = Kind::integer})), "-3");
  EXPECT_EQ(integer("0.4", rounding_rule({.kind = Kind::integer})), "0");
}

TEST(Rounding, NeverLeavesTheRangeOfItsType) {
  const ValueRule cents = rounding_rule({.kind = Kind::decimal, .precision = 5, .scale = 2});
  EXPECT_EQ(decimal("999.995", cents), refused(Misfit::range));
  EXPECT_EQ(integer("32767.5", rounding_rule({.kind = Kind::integer, .bits = 16})),
            refused(Misfit::range));
  EXPECT_EQ(integer("9223372036854775807.5", rounding_rule({.kind = Kind::integer})),
            refused(Misfit::range));
}

TEST(Rounding, AgreesWithWholeNumberArithmetic) {
  std::mt19937_64 random(1);
  const ValueRule rule = rounding_rule({.kind = Kind::decimal, .precision = 20, .scale = 2});
  for (int i = 0; i < 5'000; ++i) {
    const uint64_t millionths = random() >> (4 + (random() % 60));
    const uint64_t cents = (millionths + 5'000) / 10'000;
    if (millionths % 10'000 == 0) continue;
    ASSERT_EQ(
        decimal(fmt::format("{}.{:06}", millionths / 1'000'000, millionths % 1'000'000), rule),
        fmt::format("{}.{:02}", cents / 100, cents % 100));
  }
}

TEST(Amounts, AreReadOnlyIfTheSpellingSaysSo) {
  ValueRule rule = declared_rule(Kind::decimal);
  rule.spelling.amount = true;
  for (const char* text : {"$12.50", "12.50\u00A0€", "US$ 12.50", "12.50 CHF", "R$12.50"}) {
    EXPECT_EQ(decimal(text, rule), "12.50") << text;
    EXPECT_EQ(decimal(text), refused(Misfit::amount)) << text;
  }
  for (const char* text : {"(250)", "250-", "-$250", "$-250", "($250)", "$ (250)", "-250 €"}) {
    EXPECT_EQ(decimal(text, rule), "-250") << text;
  }
  for (const char* text : {"$", "()", "(-5)", "--5", "(5", "$5€", "$5K", "5 CR", "5%", "$1e3"}) {
    EXPECT_EQ(decimal(text, rule), refused(Misfit::spelling)) << text;
  }
  EXPECT_EQ(decimal("$1,250", rule), refused(Misfit::ambiguous_mark));
}

}  // namespace
}  // namespace waybill::test
