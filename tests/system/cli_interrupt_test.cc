#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;
using CliInterrupt = CommandFixture;

void wait_for_remark(Process& command, const std::string& remark) {
  wait_until([&] { return command.err().find(remark) != std::string::npos; }, remark);
}

TEST_F(CliInterrupt, EachInterruptCancelsAndLeavesNoTrace) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    Process command = sandbox.start(load({"--json", "--all-text"}, "-"), {.pipe_input = true});
    command.write(make_csv(kRows));
    wait_until([&] { return sandbox.json({"status"}).at("jobs").size() == 1; }, "the job");
    command.signal(number);
    const Outcome outcome = command.wait();
    EXPECT_EQ(outcome.status, 130) << outcome;
    EXPECT_EQ(outcome.json().at("state"), "cancelled");
    expect_no_trace();
  }
}

TEST_F(CliInterrupt, AnInterruptInMidLoadRemovesTheStage) {
  sandbox.set_faults("importer.before_import@3=hold");
  Process command = sandbox.start(load());
  sandbox.wait_for_hold(kHold);
  command.signal(SIGINT);
  wait_for_remark(command, "cancelling");
  wait_until([&] { return newest_job().at("phase") != "loading"; }, "the cancellation");
  sandbox.release(kHold);
  EXPECT_EQ(command.wait().status, 130);
  expect_no_trace();
}

TEST_F(CliInterrupt, AnInterruptBeforeThereIsAJobEndsTheCommandAtOnce) {
  sandbox.set_faults("cli.before_submit=hold");
  Process command = sandbox.start(load({"--json"}));
  sandbox.wait_for_hold("cli.before_submit");
  command.signal(SIGTERM);
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.status, 130);
  EXPECT_EQ(outcome.json().at("state"), "cancelled");
  EXPECT_EQ(sandbox.json({"jobs"}), Json::array());
}

TEST_F(CliInterrupt, IfPublicationWinsTheRaceTheStatusIsZero) {
  sandbox.set_faults("importer.after_publish=hold");
  Process command = sandbox.start(load());
  sandbox.wait_for_hold("importer.after_publish");
  command.signal(SIGINT);
  wait_for_remark(command, "cancelling");
  sandbox.release("importer.after_publish");
  EXPECT_EQ(command.wait().status, 0);
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(CliInterrupt, ACancelThatALostDaemonNeverReadIsSentAgain) {
  sandbox.set_faults("importer.before_import@3+=hold");
  Process command = sandbox.start(load());
  sandbox.wait_for_hold(kHold);
  kill(sandbox.daemon_pid(), SIGSTOP);
  command.signal(SIGINT);
  wait_for_remark(command, "cancelling");
  sandbox.kill_daemon();
  EXPECT_EQ(command.wait().status, 130);
  expect_no_trace();
}

TEST_F(CliInterrupt, AHangupIsIgnoredUnderNohup) {
  sandbox.set_faults("importer.before_import=hold");
  Process command({"nohup", "waybill", "load", "orders.csv", target->url()}, sandbox.inside());
  sandbox.wait_for_hold(kHold);
  command.signal(SIGHUP);
  sandbox.release(kHold);
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.err, "");
}

TEST_F(CliInterrupt, InterruptingAWatchLeavesTheJobRunning) {
  const std::string job = start_held_job();
  Process watch = sandbox.start({"watch", job}, {.terminal = true});
  wait_for_remark(watch, "rows");
  watch.signal(SIGINT);
  EXPECT_EQ(watch.wait().status, 130);
  sandbox.release(kHold);
  EXPECT_EQ(sandbox.wait_for_job(job).at("state"), "succeeded");
}

TEST_F(CliInterrupt, AnAppendWhoseCommandWasKilledIsNotLoadedAgainButARepeatIs) {
  const Arguments append = load({"--mode", "append", "--allow", "repeat"});
  int64_t rows = 0;
  for (const std::string point : {"cli.after_submit", "cli.before_acknowledge"}) {
    sandbox.set_faults(point + "=hold,importer.before_publish=hold");
    Process command = sandbox.start(append);
    sandbox.release("importer.before_publish");
    sandbox.wait_for_hold(point);
    command.signal(SIGKILL);
    command.wait();
    const std::string job = newest_job().at("job");
    sandbox.wait_for_job(job);
    sandbox.set_faults("");

    EXPECT_EQ(sandbox.json(append).at("job"), job) << point;
    EXPECT_EQ(target->count("orders"), rows += kRows);
    EXPECT_NE(sandbox.json(append).at("job"), job) << point;
    EXPECT_EQ(target->count("orders"), rows += kRows);
  }
}

TEST_F(CliInterrupt, ADetachedRetryIsToldOfTheJobThatEndedUnseen) {
  sandbox.set_faults("cli.before_acknowledge=kill");
  const Json job = sandbox.json(load({"--mode", "append"}), 128 + SIGKILL).at("job");
  const Outcome retry = sandbox.run(load({"--mode", "append", "--detach", "--json"}));
  EXPECT_EQ(retry.status, 0);
  EXPECT_EQ(retry.json().at("job"), job);
  EXPECT_EQ(retry.json().at("state"), "succeeded");
  EXPECT_THAT(retry.err, testing::Not(HasSubstr("has not heard")));
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(CliInterrupt, ADaemonLostAtTheAcknowledgementMeansOneResultAndAnOrdinaryRepeat) {
  const Arguments append = load({"--mode", "append", "--allow", "repeat"});
  sandbox.set_faults("cli.before_acknowledge=kill_daemon");
  const Json first = sandbox.json(append);
  EXPECT_EQ(target->count("orders"), kRows);
  EXPECT_NE(sandbox.json(append).at("job"), first.at("job"));
  EXPECT_EQ(target->count("orders"), 2 * kRows);
}

TEST_F(CliInterrupt, AWaitingLoadStartsTheDaemonAgainAndRejoins) {
  sandbox.set_faults("importer.before_import@3=kill_daemon");
  const Json report = sandbox.json(load());
  EXPECT_GE(report.at("chunks_reused"), 2);
  EXPECT_EQ(sandbox.json({"jobs"}).size(), 1);
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(CliInterrupt, ARequestThatMetAClosingDaemonIsSentAgain) {
  sandbox.set_faults("cli.before_submit=kill_daemon");
  EXPECT_EQ(sandbox.json(load()).at("rows"), kRows);
}

TEST_F(CliInterrupt, ALoadGivesUpOnADaemonThatAlwaysDiesBeforeAnyProgress) {
  sandbox.set_faults("daemon.before_job@1+=kill");
  const Outcome outcome = sandbox.run(load());
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("daemon_unreachable"));
  EXPECT_THAT(outcome.err, HasSubstr("waybilld.log"));
}

}  // namespace
}  // namespace waybill::test
