#include "common/digest/digest.h"

#include <gtest/gtest.h>

namespace waybill {
namespace {

std::string digest_of(std::initializer_list<std::string_view> rows) {
  Digest digest;
  for (const std::string_view row : rows) digest.add_row(Algorithm::xxh3_128, row);
  return print_digest(Algorithm::xxh3_128, digest);
}

TEST(Digest, IsTheCountAndThenTheSumOfXxh3) {
  EXPECT_EQ(digest_of({""}), "xxh3-128:000000000000000199aa06d3014798d86001c324468d497f");
}

TEST(Digest, IgnoresOrderAndCountsDuplicates) {
  EXPECT_EQ(digest_of({"a", "b"}), digest_of({"b", "a"}));
  EXPECT_NE(digest_of({"a", "a"}), digest_of({"b", "b"}));
  EXPECT_NE(digest_of({"a", "a"}), digest_of({"a"}));
}

TEST(Digest, TheSumCarriesIntoItsHighHalf) {
  Hash sum{1, UINT64_MAX};
  sum += {0, 1};
  EXPECT_EQ(Hash::from_hex(sum.hex()), (Hash{2, 0}));
}

}  // namespace
}  // namespace waybill
