#include "worker/postgres/errors.h"

#include <gmock/gmock.h>

namespace waybill::postgres {
namespace {

TEST(PostgresErrors, OnlyWhatMayPassIsTransient) {
  for (const char* state : {"08006", "57P01", "57P03", "40001", "40P01", "53300", "55P03"}) {
    EXPECT_EQ(classify(state).blame, Blame::transient) << state;
  }
  EXPECT_EQ(classify("53100").name, "disk_full");
  EXPECT_EQ(classify("22P02").name, "invalid_value");
  EXPECT_EQ(classify("23505").name, "constraint_violation");
  EXPECT_EQ(classify("42501").name, "permission_denied");
  EXPECT_EQ(classify("57014").name, "target_error");
}

TEST(PostgresErrors, AServersMessageBecomesOnePrintableLine) {
  EXPECT_EQ(one_line("refused\n\tIs it \x1b up.\n"), "refused Is it \\x1b up");
}

}  // namespace
}  // namespace waybill::postgres
