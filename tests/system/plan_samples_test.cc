#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;

TEST(PlanSamples, ShowTheFirstRowsUnderTheirColumnsAndNeverReachTheJournal) {
  const Sandbox sandbox;
  sandbox.write("in.csv", "id,name,note\n1,,\"\"\n2,NULL,\"a\x1b[2J\"\n3, b," +
                              std::string(50, 'z') + "\n4,d,e\n");
  const Json expected =
      Json::array({Json::array({"1", nullptr, ""}), Json::array({"2", "NULL", "a\\x1b[2J"}),
                   Json::array({"3", " b", std::string(40, 'z') + "..."})});
  EXPECT_EQ(sandbox.json({"plan", "in.csv", "out.db"}).at("samples"), expected);
  EXPECT_THAT(sandbox.run({"plan", "in.csv", "out.db"}).out,
              HasSubstr("  id  name    note\n  1   NULL    \"\"\n  2   \"NULL\"  a\\x1b[2J\n"));

  sandbox.json({"load", "in.csv", "out.db"});
  for (const char* name : {"journal.db", "journal.db-wal"}) {
    EXPECT_EQ(read_file(sandbox.state() / name).find("zzzzzzzz"), std::string::npos);
  }
}

}  // namespace
}  // namespace waybill::test
