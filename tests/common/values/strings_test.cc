#include "common/values/strings.h"

#include <gtest/gtest.h>

#include "tests/common/values/rules.h"

namespace waybill::test {
namespace {

constexpr std::string_view kUuid = "123e4567-e89b-12d3-a456-426614174fff";

std::string uuid(std::string_view text, const ValueRule& rule) {
  Uuid value{};
  const Misfit misfit = read_uuid(text, rule, value);
  std::string written(kUuidBytes, ' ');
  write_uuid(value, written.data());
  return misfit == Misfit::none ? written : refused(misfit);
}

TEST(Text, IsMeasuredInCharacters) {
  const ValueRule rule{.type = {.length = 3}};
  EXPECT_EQ(check_text("é東😀", rule), Misfit::none);
  EXPECT_EQ(check_text("abcé", rule), Misfit::too_long);
}

TEST(Uuids, ReadInEitherCase) {
  EXPECT_EQ(uuid("123E4567-E89B-12D3-A456-426614174FFF", inferred_rule(Kind::uuid)), kUuid);
}

TEST(Uuids, AreRefusedForAnyOneWrongCharacter) {
  for (size_t i = 0; i < kUuid.size(); ++i) {
    std::string text(kUuid);
    text[i] = 'g';
    EXPECT_EQ(uuid(text, declared_rule(Kind::uuid)), refused(Misfit::spelling)) << text;
  }
}

TEST(Uuids, OnlyADeclaredColumnTakesBracesOrNoDashes) {
  for (const char* text :
       {"123e4567e89b12d3a456426614174fff", "{123e4567-e89b-12d3-a456-426614174fff}"}) {
    EXPECT_EQ(uuid(text, declared_rule(Kind::uuid)), kUuid);
    EXPECT_EQ(uuid(text, inferred_rule(Kind::uuid)), refused(Misfit::spelling));
  }
}

}  // namespace
}  // namespace waybill::test
