#include <fmt/core.h>

#include "tests/system/command_fixture.h"

namespace waybill::test::service_trouble {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class ServiceTrouble : public CommandFixture {
 protected:
  static void expect_gives_up(Process& command, pid_t daemon) {
    const Outcome outcome = command.wait();
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("daemon_unreachable"));
    EXPECT_THAT(outcome.err, HasSubstr(fmt::format("kill -CONT {}", daemon)));
  }

  // Later commands have a config of that name, whose @wh is NAME.db.
  void use_config(const std::string& name, const std::string& more = "") {
    const std::string url = sandbox.path(name + ".db");
    sandbox.set_variable(
        "WAYBILL_CONFIG",
        sandbox.write(name + ".toml", fmt::format("{}\n[connections.wh]\nurl = '{}'", more, url)));
  }

  Json rows_in(const std::string& database) const {
    return sandbox.json({"audit", database, "--table", "orders"}).at("rows");
  }

  const Arguments into_wh{"load", "orders.csv", "@wh", "--table", "orders", "--mode", "replace"};
};

TEST_F(ServiceTrouble, CommandsGiveUpOnAStoppedDaemonButNotOnASlowJob) {
  Sandbox slow;
  slow.write("t.csv", make_csv(3));
  slow.json({"load", "t.csv", "t.db", "--verify", "count"});
  slow.set_faults("importer.after_snapshot=hold");
  Process patient = slow.start({"audit", "t.db", "--table", "t"});
  slow.wait_for_hold("importer.after_snapshot");

  sandbox.set_faults(std::string(kHold) + "=hold");
  Process interrupted = sandbox.start(load());
  sandbox.wait_for_hold(kHold);
  const pid_t daemon = sandbox.daemon_pid();
  kill(daemon, SIGSTOP);
  Process jobs = sandbox.start({"jobs"});
  Process hurried = sandbox.start({"load", "orders.csv", "b.db", "--timeout", "1s"});
  interrupted.signal(SIGTERM);
  expect_gives_up(interrupted, daemon);
  expect_gives_up(hurried, daemon);
  EXPECT_TRUE(jobs.running()) << "only they are short of time";
  expect_gives_up(jobs, daemon);

  slow.release("importer.after_snapshot");
  EXPECT_EQ(patient.wait().status, 0);
}

TEST_F(ServiceTrouble, ADeletedSpoolIsMadeAgain) {
  sandbox.set_faults(std::string(kHold) + "=hold");
  const std::string job = sandbox.json({"load", "orders.csv", "a.db", "--detach"}).at("job");
  sandbox.wait_for_hold(kHold);
  fs::remove_all(sandbox.state() / "spool");
  sandbox.release(kHold);
  EXPECT_EQ(sandbox.json({"watch", job}).at("rows"), kRows);
  fs::remove_all(sandbox.state() / "spool");
  EXPECT_EQ(sandbox.json({"load", "orders.csv", "b.db"}).at("rows"), kRows);
}

TEST_F(ServiceTrouble, ADaemonWhoseStateIsDeletedEndsItsJobsAndLeaves) {
  sandbox.set_faults("importer.before_publish=hold");
  Process command = sandbox.start(load({"--json"}));
  sandbox.wait_for_hold("importer.before_publish");
  fs::rename(sandbox.state(), sandbox.path("bin"));
  EXPECT_EQ(command.wait().json().at("error").at("code"), "daemon_stopped");
  wait_until([&] { return sandbox.processes().empty(); }, "the daemon to leave");
  expect_no_trace();
  EXPECT_EQ(sandbox.json(load()).at("rows"), kRows);
}

TEST_F(ServiceTrouble, ADaemonWhoseSocketIsDeletedMakesWayForAnother) {
  sandbox.set_faults(std::string(kHold) + "@3=hold");
  Process command = sandbox.start(load({"--json"}));
  sandbox.wait_for_hold(kHold);
  fs::remove(sandbox.socket());
  EXPECT_EQ(command.wait().json().at("chunks_reused"), 2);
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ServiceTrouble, ALoadHasItsOwnConfigWhoeverStartedTheDaemon) {
  use_config("prod", "max_rows = 10");
  EXPECT_EQ(sandbox.json(into_wh).at("chunks"), 10);
  sandbox.write("orders.csv", make_csv(kRows + 1));
  use_config("dev");
  EXPECT_EQ(sandbox.json(into_wh).at("chunks"), 1);
  EXPECT_EQ(rows_in("prod.db"), kRows);
  EXPECT_EQ(rows_in("dev.db"), kRows + 1);
  EXPECT_THAT(sandbox.run({"plan", "orders.csv", "@wh", "--table", "new"}).out,
              HasSubstr("@wh (" + sandbox.path("dev.db").native()));

  sandbox.set_variable("WAYBILL_CONFIG", "");
  EXPECT_EQ(sandbox.json(into_wh, 2).at("error").at("code"), "bad_target");
}

TEST_F(ServiceTrouble, AParkedJobKeepsItsConfigAndNoLoadUnderAnotherJoinsIt) {
  use_config("prod");
  sandbox.set_faults(std::string(kHold) + "=kill_all");
  ASSERT_EQ(sandbox.run(into_wh).status, 128 + SIGKILL);
  wait_until([&] { return sandbox.processes().empty(); });
  use_config("dev");
  sandbox.json(into_wh);
  EXPECT_EQ(rows_in("dev.db"), kRows);
  sandbox.json({"watch", sandbox.json({"resume"}).at(0).at("job")});
  EXPECT_EQ(rows_in("prod.db"), kRows);
}

TEST_F(ServiceTrouble, AServicesConfigCountsUnlessTheCommandNamesAnother) {
  use_config("prod");
  sandbox.start_daemon();
  use_config("dev");
  sandbox.json(into_wh);
  EXPECT_FALSE(fs::exists(sandbox.path("prod.db")));
  sandbox.set_variable("WAYBILL_CONFIG", "");
  sandbox.json(into_wh);
  EXPECT_EQ(rows_in("prod.db"), kRows);
}

TEST_F(ServiceTrouble, AWarningAboutEachOfManyColumnsIsGivenThreeTimesAndCounted) {
  std::string header = "id";
  std::string row = "1";
  for (int column = 0; column < 300; ++column) {
    header += fmt::format(",c{}", column);
    row += ",x";
  }
  sandbox.write("wide.csv", header + '\n' + row + '\n');
  sandbox.write("narrow.csv", "id\n2\n");
  const Json warnings =
      sandbox.json({"load", "wide.csv", "narrow.csv", "b.db", "--table", "t"}).at("warnings");
  EXPECT_EQ(warnings.size(), 3) << warnings;
  EXPECT_THAT(warnings.dump(), HasSubstr("297 more"));
}

}  // namespace
}  // namespace waybill::test::service_trouble
