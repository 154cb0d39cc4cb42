#include "common/text/warnings.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace waybill {
namespace {

TEST(Warnings, AFewAreLeftAsTheyAre) {
  const std::vector<std::string> few{"row 1", "row 2", "row 3", "row 4", "other"};
  EXPECT_EQ(condense_warnings(few), few);
}

TEST(Warnings, ManyOfAKindHideNoneOfAnother) {
  std::vector<std::string> all;
  for (size_t n = 1; n <= 50; ++n) all.push_back(fmt::format("\"{}\" {}", std::string(n, 'a'), n));
  all.emplace_back("other");
  EXPECT_THAT(condense_warnings(all),
              testing::ElementsAre(all[0], all[1], all[2] + " (And 47 more like it.)", "other"));
}

TEST(Warnings, ManyKindsAreCutShortAndCounted) {
  std::vector<std::string> all;
  for (size_t n = 1; n <= 100; ++n) all.emplace_back(n, 'a');
  const std::vector<std::string> kept = condense_warnings(all);
  EXPECT_EQ(kept.size(), 31);
  EXPECT_THAT(kept.back(), testing::HasSubstr("70"));
}

}  // namespace
}  // namespace waybill
