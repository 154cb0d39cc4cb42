#include "tests/system/command_fixture.h"

namespace waybill::test::privacy {
namespace {

namespace fs = std::filesystem;

class Privacy : public CommandFixture {
 protected:
  fs::perms mode(const std::string& name) const {
    return fs::status(sandbox.path(name)).permissions();
  }

  // Loads with the umask 022, and looks at every file of the stage before the audit.
  void load_through_private_stage(const std::string& target) {
    sandbox.set_faults("importer.before_audit=hold");
    Process load({"bash", "-c", "umask 022; exec waybill load orders.csv " + target},
                 sandbox.inside());
    sandbox.wait_for_hold("importer.before_audit");
    int seen = 0;
    for (const std::string& name : files_under(sandbox.path())) {
      if (name.find("waybill-stage") == std::string::npos) continue;
      EXPECT_EQ(mode(name), fs::perms{0600}) << name;
      ++seen;
    }
    EXPECT_GT(seen, 0);
    sandbox.release("importer.before_audit");
    EXPECT_EQ(load.wait().status, 0);
  }
};

TEST_F(Privacy, ANewDatabaseGetsItsModeOnlyWhenItIsPublished) {
  load_through_private_stage("shop.db");
  EXPECT_EQ(mode("shop.db"), fs::perms{0644});
}

TEST_F(Privacy, BcpFilesGetTheirModeOnlyWhenTheyArePublished) {
  load_through_private_stage("bcp:.");
  for (const char* name : {"orders.bcp", "orders.fmt", "orders.sql"}) {
    EXPECT_EQ(mode(name), fs::perms{0644}) << name;
  }
}

}  // namespace
}  // namespace waybill::test::privacy
