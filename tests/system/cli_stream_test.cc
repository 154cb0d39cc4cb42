#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using CliStream = CommandFixture;

TEST_F(CliStream, EveryWayOfNamingAStreamLoadsIt) {
  const std::string rest = " $TARGET --table orders --mode append";
  int64_t rows = 0;
  for (const std::string& line :
       {"cat orders.csv | waybill load -" + rest, "cat orders.csv | waybill load /dev/stdin" + rest,
        "waybill load <(cat orders.csv)" + rest,
        "mkfifo fifo; cat orders.csv >fifo & waybill load fifo" + rest}) {
    const Outcome outcome = shell(line);
    EXPECT_EQ(outcome.status, 0) << line << outcome;
    EXPECT_EQ(target->count("orders"), rows += kRows) << line;
  }
}

TEST_F(CliStream, AStreamCanBePlanned) {
  const Outcome outcome = shell("cat orders.csv | waybill plan - $TARGET --table t --json");
  EXPECT_EQ(outcome.json().at("columns").size(), 4);
}

TEST_F(CliStream, AKilledPipelinePublishesNothing) {
  Process command = sandbox.start(load({}, "-"), {.pipe_input = true});
  command.write(make_csv(kRows));
  wait_until([&] { return sandbox.json({"jobs"}).size() == 1; }, "the job");
  command.signal(SIGKILL);
  command.close_input();
  EXPECT_EQ(sandbox.wait_for_job(newest_job().at("job")).at("error").at("code"), "stream_lost");
  expect_no_trace();
}

TEST_F(CliStream, AnEndThatCameWithAnInterruptIsNotConfirmed) {
  sandbox.set_faults("cli.before_confirm=hold");
  Process command = sandbox.start(load({}, "-"), {.pipe_input = true});
  command.write(make_csv(kRows));
  command.close_input();
  sandbox.wait_for_hold("cli.before_confirm");
  command.signal(SIGINT);
  sandbox.release("cli.before_confirm");
  EXPECT_EQ(command.wait().status, 130);
  EXPECT_EQ(sandbox.hits("cli.after_confirm"), 0);
  expect_no_trace();
}

TEST_F(CliStream, AStreamWhoseDaemonDiedFailsAndIsNeverReadFromItsMiddle) {
  for (const char* fault : {"daemon.before_job=kill", "importer.before_import@3=kill_daemon"}) {
    sandbox.set_faults(fault);
    const Outcome outcome = sandbox.run_with_input(load({"--json"}, "-"), make_csv(kRows));
    EXPECT_EQ(outcome.status, 1) << fault << outcome;
    EXPECT_EQ(outcome.json().at("error").at("code"), "stream_lost") << fault;
    expect_no_trace();
  }
}

TEST_F(CliStream, AStreamThatWasPublishedAsItsDaemonDiedSucceeds) {
  sandbox.set_faults("importer.after_publish=kill_daemon");
  const Outcome outcome = sandbox.run_with_input(load({}, "-"), make_csv(kRows));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(target->count("orders"), kRows);
}

}  // namespace
}  // namespace waybill::test
