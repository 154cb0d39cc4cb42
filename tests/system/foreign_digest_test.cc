#include "tests/system/conformance_fixture.h"

namespace waybill::test::foreign_digest {
namespace {

using ForeignDigest = ConformanceFixture;
FOR_EACH_TARGET(ForeignDigest);
FOR_SQL_SERVER(ForeignDigest);

TEST_P(ForeignDigest, TheDigestOfAnotherKindOfTargetIsSaidNotToCompare) {
  load(change);
  const auto other = make_target(GetParam() == Engine::sqlite ? Engine::postgres : Engine::sqlite);
  const std::string digest = sandbox.json({"load", "in.csv", other->url()}).at("digest");
  const Json error =
      sandbox.json({"audit", target->url(), "--table", "t", "--expect", digest}, 2).at("error");
  EXPECT_THAT(error.at("message"), testing::HasSubstr("cannot be compared"));
}

}  // namespace
}  // namespace waybill::test::foreign_digest
