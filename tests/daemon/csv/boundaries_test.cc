#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string_view>

#include "daemon/csv/splitter.h"
#include "tests/daemon/csv/csv_text.h"

namespace waybill::test {
namespace {

template <size_t kCount>
std::string pick(std::mt19937& random, const std::array<std::string_view, kCount>& choices) {
  return std::string(choices[random() % kCount]);
}

std::string random_text(std::mt19937& random, size_t max_pieces) {
  constexpr std::array<std::string_view, 12> kPieces{"a",  "12", " ",  ",",    ";", "|",
                                                     "\"", "\n", "\r", "\r\n", "é", "😀"};
  std::string text;
  for (size_t count = random() % max_pieces; count > 0; --count) text += pick(random, kPieces);
  return text;
}

std::string write_field(const std::string& value, bool always_quote) {
  const bool plain =
      !value.empty() && value[0] != '"' && value.find_first_of(",;|\r\n") == std::string::npos;
  if (plain && !always_quote) return value;
  std::string field = "\"";
  for (const char byte : value) field.append(byte == '"' ? 2 : 1, byte);
  return field + "\"";
}

struct RandomTable {
  CsvText input;
  CsvRows rows;
};

RandomTable random_table(std::mt19937& random, size_t rows) {
  const std::string delimiter = pick<4>(random, {",", ";", "||", "¦"});
  RandomTable table;
  table.input = {"a" + delimiter + "b" + delimiter + "c",
                 {.delimiter = delimiter, .keep_empty_rows = true}};
  for (size_t i = 0; i < rows; ++i) {
    table.input.text += pick<3>(random, {"\n", "\r", "\r\n"});
    CsvRow& row = table.rows.emplace_back(3);
    for (size_t column = 0; column < row.size(); ++column) {
      if (column > 0) table.input.text += delimiter;
      if (random() % 5 == 0) continue;
      row[column] = random_text(random, 6);
      table.input.text += write_field(*row[column], random() % 3 == 0);
    }
  }
  table.input.text += pick<4>(random, {"", "\n", "\r", "\r\n"});
  return table;
}

TEST(CsvBoundaries, ARandomTableReadsBackWhereverAReadEnds) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    RandomTable table = random_table(random, 6);
    for (size_t cut = 1; cut <= table.input.text.size(); ++cut) {
      table.input.first_read_bytes = cut;
      ASSERT_EQ(read_csv_text(table.input).rows, table.rows) << "seed " << seed << ", cut " << cut;
    }
  }
}

TEST(CsvBoundaries, ALongRandomTableReadsBackInReadsOfAnySize) {
  std::mt19937 random(1);
  RandomTable table = random_table(random, 16'000);
  ASSERT_GT(table.input.text.size(), 2 * kBlockBytes);
  for (const size_t read_bytes : {size_t{7}, size_t{4'096}, SIZE_MAX}) {
    table.input.read_bytes = read_bytes;
    EXPECT_TRUE(read_csv_text(table.input).rows == table.rows) << read_bytes;
  }
}

TEST(CsvBoundaries, ABlockMayEndAnywhereInARowThatIsLongerThanIt) {
  const std::string tail = "||\"a\"\"\r\nb\"\r\n1||2\r\n";
  for (size_t shift = 0; shift <= tail.size(); ++shift) {
    const std::string long_value((2 * kBlockBytes) - shift, 'x');
    const CsvResult result = read_csv_text({"a||b\n" + long_value + tail, {.delimiter = "||"}});
    ASSERT_TRUE(result.rows == (CsvRows{{long_value, "a\"\r\nb"}, {"1", "2"}})) << shift;
    ASSERT_EQ(result.lines.back(), 4) << shift;
  }
}

TEST(CsvBoundaries, RandomTextEndsTheSameWayInOneReadAsByteByByte) {
  for (unsigned seed = 0; seed < 2'000; ++seed) {
    std::mt19937 random(seed);
    std::string text = random_text(random, 30);
    if (seed % 4 == 0) text.insert(random() % (text.size() + 1), "\xE9");
    const CsvResult whole = read_csv_text({text});
    const CsvResult trickled = read_csv_text({.text = text, .read_bytes = 1});
    ASSERT_EQ(whole.heading.headers, trickled.heading.headers) << "seed " << seed;
    ASSERT_EQ(whole.rows, trickled.rows) << "seed " << seed;
    ASSERT_EQ(whole.lines, trickled.lines) << "seed " << seed;
    ASSERT_EQ(whole.error(), trickled.error()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace waybill::test
