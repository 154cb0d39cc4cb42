#include "common/text/printable.h"

#include <gtest/gtest.h>

namespace waybill {
namespace {

TEST(Printable, LeavesOrdinaryTextAlone) {
  EXPECT_EQ(printable("Zürich 東京 😀"), "Zürich 東京 😀");
}

TEST(Printable, EscapesWhateverCouldSteerATerminal) {
  EXPECT_EQ(printable("a\n\x1b[2J\t\x7f"), "a\\n\\x1b[2J\\t\\x7f");
  EXPECT_EQ(printable("\u009b\u202e\u202c"), "\\u009b\\u202e\\u202c");
}

TEST(Printable, EscapesEachInvalidByte) {
  EXPECT_EQ(printable("caf\xe9 \xc0\xaf \xed\xa0\x80"), "caf\\xe9 \\xc0\\xaf \\xed\\xa0\\x80");
}

TEST(Quote, ShortensLongTextBetweenCharacters) {
  const std::string start(79, 'x');
  EXPECT_EQ(quote(start + "é and more"), "\"" + start + "...\"");
  EXPECT_EQ(quote("a\nb"), "\"a\\nb\"");
}

}  // namespace
}  // namespace waybill
