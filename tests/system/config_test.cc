#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/postgres_server.h"
#include "tests/support/sandbox.h"

namespace waybill::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Configuring : public testing::Test {
 protected:
  Outcome daemon(Arguments arguments) const {
    arguments.insert(arguments.begin(), test_program("waybilld"));
    return run(arguments, sandbox.inside());
  }

  // Returns the complaint.
  std::string refused(const std::string& toml) const {
    const Outcome outcome = daemon({"--check-config", "--config", sandbox.write("bad.toml", toml)});
    EXPECT_EQ(outcome.status, 2) << outcome;
    return outcome.err;
  }

  Sandbox sandbox;
  std::string file = sandbox.write("t.csv", make_csv(100));
};

TEST_F(Configuring, TheSampleIsValidWithEverySettingSwitchedOnAndCheckingStartsNothing) {
  const std::string sample =
      output_of({"sed", "-E", "s/^#([^ ])/\\1/; s/waybill-clients/users/; s/alice|airflow/nobody/g",
                 in_source("deploy/system/waybill.toml")});
  ASSERT_THAT(sample, HasSubstr("\n[connections.warehouse]"));
  sandbox.write_config(sample);
  const Outcome outcome = daemon({"--check-config"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_FALSE(exists(sandbox.state()));
}

TEST_F(Configuring, AnUnknownKeyIsAnErrorThatSuggestsTheRightOne) {
  EXPECT_THAT(refused("max_job = 3"), AllOf(HasSubstr("bad.toml"), HasSubstr("max_jobs")));
  EXPECT_THAT(refused("encodres = 3"), HasSubstr("encoders"));
  EXPECT_THAT(refused("[connections.a]\nurl = '/a.db'\npasword = 'x'"), HasSubstr("password"));
}

TEST_F(Configuring, ABadValueIsNamed) {
  EXPECT_THAT(refused("max_jobs = 0"), HasSubstr("max_jobs"));
  EXPECT_THAT(refused("retry_for = 'soon'"), HasSubstr("retry_for"));
  EXPECT_THAT(refused("socket_group = 'no-such-group'"), HasSubstr("no-such-group"));
  EXPECT_THAT(refused("[connections.a]\npassword = 'x'"), HasSubstr("url"));
}

TEST_F(Configuring, ASyntaxErrorGivesItsLineButNotThePasswordOnIt) {
  EXPECT_THAT(refused("[connections.a]\nurl = '/a.db'\npassword = hunter2"),
              AllOf(HasSubstr("line 3"), Not(HasSubstr("hunter2"))));
}

TEST_F(Configuring, ANamedConfigMustExist) {
  EXPECT_EQ(daemon({"--check-config", "--config", "missing.toml"}).status, 2);
  sandbox.set_variable("WAYBILL_CONFIG", sandbox.path("missing.toml"));
  EXPECT_EQ(daemon({"--check-config"}).status, 2);
}

TEST_F(Configuring, ACommandShowsWhyTheDaemonThatItStartedRefusedItsConfig) {
  sandbox.write_config("max_job = 3");
  const Outcome outcome = sandbox.run({"load", file, "t.db"});
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("max_jobs"));
}

TEST_F(Configuring, AFlagOverridesALimitInTheConfig) {
  sandbox.write_config("max_rows = 10");
  EXPECT_EQ(sandbox.json({"load", file, "a.db"}).at("chunks"), 10);
  EXPECT_EQ(sandbox.json({"load", file, "b.db", "--max-rows", "50"}).at("chunks"), 2);
}

TEST_F(Configuring, AReloadChangesNewJobsButNotOneThatRuns) {
  sandbox.write_config("max_rows = 5");
  Process& service = sandbox.start_daemon();
  sandbox.set_faults("importer.before_import=hold");
  Process running = sandbox.start({"load", file, "a.db", "--json"});
  sandbox.wait_for_hold("importer.before_import");

  sandbox.write_config("max_rows = 50\nmax_jobs = 3");
  service.signal(SIGHUP);
  wait_until([&] { return sandbox.json({"status"}).at("max_jobs") == 3; }, "the reload");
  EXPECT_EQ(sandbox.json({"load", file, "b.db"}).at("chunks"), 2);
  sandbox.release("importer.before_import");
  EXPECT_EQ(running.wait().json().at("chunks"), 20);
}

TEST_F(Configuring, ADaemonThatACommandStartedLeavesWhenIdle) {
  sandbox.write_config("idle_exit = '200ms'");
  EXPECT_EQ(sandbox.json({"load", file, "t.db"}).at("rows"), 100);
  wait_until([&] { return sandbox.processes().empty(); }, "the daemon to leave");
  EXPECT_EQ(sandbox.json({"jobs"}).size(), 1);
}

TEST_F(Configuring, AnUnknownConnectionSuggestsAKnownOne) {
  sandbox.write_config("[connections.warehouse]\nurl = '" + sandbox.path("w.db").native() + "'");
  const Outcome outcome = sandbox.run({"load", file, "@warehuose"});
  EXPECT_EQ(outcome.status, 2) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("warehouse"));
}

TEST_F(Configuring, AConnectionsPasswordServesAfterARestartAndIsWrittenNowhere) {
  PostgresServer& server = PostgresServer::shared();
  server.create_password_role("keeper", "hunter2");
  const std::string url = server.url(server.create_database(), "keeper");
  sandbox.write_config(fmt::format("[connections.shop]\nurl = '{}'\npassword = 'hunter2'", url));
  sandbox.set_faults("daemon.after_receipt=kill");
  Process& first = sandbox.start_daemon();
  const Json job = sandbox.json({"load", file, "@shop", "--detach"});
  ASSERT_EQ(first.wait().status, 128 + SIGKILL);

  sandbox.start_daemon();
  const Json report = sandbox.wait_for_job(job.at("job"));
  EXPECT_EQ(report.at("state"), "succeeded") << report;
  std::string written = report.dump() + sandbox.log();
  for (const std::string& name : files_under(sandbox.state())) {
    written += read_file(sandbox.state() / name);
  }
  EXPECT_EQ(written.find("hunter2"), std::string::npos);
}

using NamedConnection = EachTarget;

TEST_P(NamedConnection, StandsForItsUrl) {
  sandbox.write_config(fmt::format("[connections.warehouse]\nurl = '{}'", target->url()));
  sandbox.json({"load", sandbox.write("t.csv", make_csv(100)), "@warehouse"});
  EXPECT_EQ(target->count("t"), 100);
}

FOR_EACH_TARGET(NamedConnection);

}  // namespace
}  // namespace waybill::test
