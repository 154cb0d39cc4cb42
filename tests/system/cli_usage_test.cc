#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using CliUsage = CommandFixture;

TEST_F(CliUsage, EveryCommandIsListedAndHasHelpWithExamples) {
  const Outcome overview = sandbox.run({"--help"});
  EXPECT_EQ(overview.status, 0);
  for (const std::string name : {"load", "plan", "jobs", "status", "watch", "receipts", "cancel",
                                 "pause", "resume", "shutdown", "clean"}) {
    EXPECT_THAT(overview.out, HasSubstr("\n  " + name + " "));
    const Outcome help = sandbox.run({name, "--help"});
    EXPECT_EQ(help.status, 0) << help;
    EXPECT_THAT(help.out, HasSubstr("Examples:"));
    EXPECT_THAT(help.out, HasSubstr("  waybill " + name));
    EXPECT_THAT(help.out, HasSubstr("--json"));
    EXPECT_EQ(sandbox.run({"help", name}).out, help.out);
  }
  EXPECT_FALSE(std::filesystem::exists(sandbox.state()));
}

TEST_F(CliUsage, VersionAndHelpComeAsJsonToo) {
  const std::string version = sandbox.json({"--version"}).at("version");
  EXPECT_EQ(sandbox.run({"--version"}).out, "waybill " + version + "\n");
  EXPECT_EQ(sandbox.json({"load", "--help"}).at("help"), sandbox.run({"load", "-h"}).out);
}

TEST_F(CliUsage, NoCommandIsWrongUsage) {
  const Outcome outcome = sandbox.run({});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("Usage:"));
}

TEST_F(CliUsage, AMistypedCommandOrFlagSuggestsTheRightOne) {
  const Outcome command = sandbox.run({"laod", "orders.csv", "shop.db"});
  EXPECT_EQ(command.status, 2);
  EXPECT_THAT(command.err, HasSubstr("Did you mean \"load\"?"));
  const Outcome flag = sandbox.run(load({"--max_bytes", "1MiB"}));
  EXPECT_EQ(flag.status, 2);
  EXPECT_EQ(flag.out, "");
  EXPECT_THAT(flag.err, HasSubstr("Did you mean \"--max-bytes\"?"));
}

TEST_F(CliUsage, WrongUsageComesAsJsonAndStartsNoDaemon) {
  for (const Arguments& arguments : std::vector<Arguments>{{},
                                                           {"unload"},
                                                           {"jobs", "extra"},
                                                           {"watch"},
                                                           {"resume", ""},
                                                           {"plan", "orders.csv"},
                                                           {"plan", "a.csv", "a.db", "--detach"},
                                                           {"clean", "a.db", "--older-than", "x"},
                                                           {"load", "a.csv", "a.db", "--table"}}) {
    const Json error = sandbox.json(arguments, 2).at("error");
    EXPECT_EQ(error.at("code"), "bad_usage") << error;
    EXPECT_EQ(error.at("retryable"), false);
  }
  EXPECT_FALSE(std::filesystem::exists(sandbox.state()));
}

TEST_F(CliUsage, AnUnknownJobIsWrongUsage) {
  for (const char* command : {"status", "watch", "receipts", "cancel", "pause", "resume"}) {
    EXPECT_EQ(sandbox.json({command, "nothing"}, 2).at("error").at("code"), "unknown_job");
  }
}

TEST_F(CliUsage, APasswordIsNotInTheProcessList) {
  sandbox.set_faults("cli.before_submit=hold");
  Process command = sandbox.start({"load", "orders.csv", "postgresql://ann:hunter@db.invalid/a"});
  sandbox.wait_for_hold("cli.before_submit");
  const std::string shown = read_file("/proc/" + std::to_string(command.pid()) + "/cmdline");
  EXPECT_THAT(shown, HasSubstr("db.invalid"));
  EXPECT_THAT(shown, Not(HasSubstr("hunter")));
}

TEST_F(CliUsage, ANamedSocketWithNoDaemonStartsNone) {
  sandbox.set_variable("WAYBILL_SOCKET", sandbox.path("none.sock"));
  const Json error = sandbox.json(load(), 1).at("error");
  EXPECT_EQ(error.at("code"), "daemon_unreachable");
  EXPECT_EQ(error.at("retryable"), true);
  EXPECT_THAT(error.at("message").get<std::string>(), HasSubstr("unset WAYBILL_SOCKET"));
  EXPECT_THAT(sandbox.processes("waybilld"), IsEmpty());
}

}  // namespace
}  // namespace waybill::test
