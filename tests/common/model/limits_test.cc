#include "common/model/limits.h"

#include <gmock/gmock.h>

#include "common/error/error.h"

namespace waybill {
namespace {

TEST(Quantities, AreReadWithTheirUnits) {
  EXPECT_EQ(parse_quantity("16MiB", Unit::bytes, "x"), 16 * kMiB);
  EXPECT_EQ(parse_quantity("1.5 kB", Unit::bytes, "x"), 1500);
  EXPECT_EQ(parse_quantity("250ms", Unit::duration, "x"), 250);
  EXPECT_EQ(parse_quantity("5", Unit::duration, "x"), 5000);
  EXPECT_EQ(parse_quantity("24h", Unit::duration, "x"), 86'400'000);
}

TEST(Quantities, AnythingElseIsRefused) {
  for (const char* text : {"", "-1", "1.5", "5s", "ten", "nan", "inf", "99999999999999999999"}) {
    EXPECT_THROW(parse_quantity(text, Unit::count, "x"), Error) << text;
  }
}

TEST(Limits, MaxRowsStaysBelowTheMarkersCount) {
  Limits limits;
  set_limit(limits, "max_rows", "4294967294");
  EXPECT_EQ(limits.max_rows, 0xFFFF'FFFE);
  EXPECT_THROW(set_limit(limits, "max_rows", "4294967295"), Error);
  EXPECT_THROW(set_limit(limits, "max_rows", "0"), Error);
}

}  // namespace
}  // namespace waybill
