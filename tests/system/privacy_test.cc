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
  void load_through_private_stage(const std::string& into) {
    sandbox.set_faults("importer.before_audit=hold");
    Process load({"bash", "-c", "umask 022; exec waybill load orders.csv " + into},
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

TEST_F(Privacy, RejectsAreNoWiderThanTheirSources) {
  sandbox.write("more.csv", "id\n1\nten\n");
  for (const auto& [start, wanted] : std::vector<std::pair<std::string, int>>{
           {"chmod 644 *.csv; waybill load more.csv", 0644},
           {"chmod 640 more.csv; waybill load orders.csv more.csv", 0640},
           {"chmod 600 more.csv; touch bad; waybill load more.csv", 0600},
           {"cat more.csv | waybill load -", 0600}}) {
    const Outcome outcome = shell("umask 022; rm -f bad t.db; " + start +
                                  " t.db --table t --type id=bigint --max-rejects 1 --rejects bad");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(mode("bad"), static_cast<fs::perms>(wanted)) << start;
  }
}

}  // namespace
}  // namespace waybill::test::privacy
