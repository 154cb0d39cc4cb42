#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using CliOutput = CommandFixture;

void expect_load_fields(const Json& report) {
  for (const char* field : {"job", "state", "rows", "rejected_rows", "skipped_lines", "chunks",
                            "chunks_reused", "created", "digest", "seconds", "warnings"}) {
    EXPECT_TRUE(report.contains(field)) << field << " is not in " << report;
  }
}

TEST_F(CliOutput, LoadStatusAndJobsPrintTheSameReport) {
  const Json report = sandbox.json(load());
  expect_load_fields(report);
  EXPECT_EQ(report.at("state"), "succeeded");
  EXPECT_EQ(report.at("rows"), kRows);
  EXPECT_EQ(report.at("chunks"), kChunks);
  EXPECT_EQ(report.at("created"), true);
  EXPECT_THAT(report.at("digest").get<std::string>(), StartsWith("xxh3-128:"));
  EXPECT_FALSE(report.contains("error"));
  EXPECT_EQ(status(report.at("job")), report);

  const Json second = sandbox.json(load({"--mode", "replace", "--verify", "count"}));
  EXPECT_TRUE(second.at("digest").is_null());
  EXPECT_EQ(sandbox.json({"jobs"}), Json::array({second, report}));
}

TEST_F(CliOutput, AFailureBeforeThereIsAJobStillPrintsAWholeReport) {
  for (const Arguments& arguments : {load({}, "none.csv"), load({"--colour"})}) {
    const Json report = sandbox.json(arguments, 2);
    expect_load_fields(report);
    EXPECT_TRUE(report.at("job").is_null());
    EXPECT_EQ(report.at("state"), "failed");
  }
}

TEST_F(CliOutput, TheExitStatusSaysWhoIsToBlame) {
  const Json refused = sandbox.json(load({"--type", "name=integer"}), 3);
  expect_load_fields(refused);
  EXPECT_EQ(refused.at("error").at("code"), "invalid_value");
  EXPECT_EQ(sandbox.run({"watch", refused.at("job")}).status, 3);
  EXPECT_EQ(sandbox.run({"status", refused.at("job")}).status, 0);

  sandbox.json(load());
  const Outcome again = sandbox.run(load());
  EXPECT_EQ(again.status, 2);
  EXPECT_EQ(again.out, "");
  EXPECT_THAT(again.err, StartsWith("waybill: table_exists: "));
}

TEST_F(CliOutput, TheResultGoesToStandardOutputAndWarningsToStandardError) {
  sandbox.write("twice.csv", "a,a\n1,2\n");
  const Outcome outcome = sandbox.run({"load", "twice.csv", "shop.db"});
  EXPECT_THAT(outcome.out, StartsWith("Loaded 1 row into the new table ")) << outcome;
  EXPECT_THAT(outcome.out, Not(HasSubstr("warning")));
  EXPECT_THAT(outcome.err, StartsWith("waybill: warning: "));
}

TEST_F(CliOutput, AQuietLoadSaysNothingEvenOnATerminal) {
  const Outcome outcome = sandbox.run(load({"--quiet"}), {.terminal = true});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
}

TEST_F(CliOutput, ATerminalGetsABarThatIsErasedAtTheEnd) {
  sandbox.set_faults("importer.before_import@3=hold");
  Process command = sandbox.start(load({"--json"}), {.terminal = true});
  wait_until([&] { return command.err().find("20 rows") != std::string::npos; }, "the bar");
  sandbox.release(kHold);
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.json().at("rows"), kRows);
  EXPECT_THAT(outcome.err, ContainsRegex("% loading: 20 rows, [0-9,]+ rows/s"));
  EXPECT_THAT(outcome.err, HasSubstr("\x1b[32m"));
  EXPECT_THAT(outcome.err, EndsWith("\r\x1b[K"));
}

TEST_F(CliOutput, NoColorIsObeyed) {
  sandbox.set_variable("NO_COLOR", "1");
  const Outcome outcome = sandbox.run(load(), {.terminal = true});
  EXPECT_THAT(outcome.err, HasSubstr(" rows"));
  EXPECT_THAT(outcome.err, Not(ContainsRegex("\x1b.[0-9]+m")));
}

TEST_F(CliOutput, WithoutATerminalARetryIsMentionedOnce) {
  const std::unique_ptr<Sql> writer = target->connect();
  writer->query("CREATE TABLE other (a); BEGIN IMMEDIATE");
  Process command = sandbox.start(load({"--lock-timeout", "1ms"}));
  wait_until([&] { return command.err().find(": retry") != std::string::npos; }, "the remark");
  const uint64_t tries = sandbox.hits("importer.before_publish");
  wait_until([&] { return sandbox.hits("importer.before_publish") > tries + 1; }, "more tries");
  writer->query("COMMIT");
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome;
}

TEST_F(CliOutput, ClosedStreamsDoNotStopALoad) {
  const std::string append =
      "waybill load orders.csv $TARGET --table orders --mode append --allow repeat --json";
  EXPECT_EQ(shell(append + " <&- >&- 2>&-").status, 0);
  EXPECT_EQ(shell("exec > >(:); wait $!; " + append + " 2>&1").status, 0);
  EXPECT_EQ(shell(append + " >/dev/full").status, 0);
  EXPECT_EQ(target->count("orders"), 3 * kRows);
}

TEST_F(CliOutput, AListThatCannotBeWrittenIsAFailure) {
  EXPECT_EQ(shell("waybill jobs >/dev/full").status, 1);
}

TEST_F(CliOutput, PlanShowsTheLoadAndChangesNothing) {
  const Arguments arguments{"plan", "orders.csv",  target->url(), "--encoders",
                            "3",    "--importers", "1",           "--max-pending",
                            "1",    "--max-bytes", "1MiB"};
  const Json plan = sandbox.json(arguments);
  EXPECT_EQ(plan.at("mode"), "create");
  EXPECT_EQ(plan.at("columns").size(), 4);
  EXPECT_EQ(plan.at("columns").at(0).at("name"), "id");
  EXPECT_EQ(plan.at("columns").at(0).at("type"), "INTEGER");
  EXPECT_EQ(plan.at("slots"), 4);
  EXPECT_EQ(plan.at("spool_bytes"), 5 << 20);

  const std::string text = sandbox.run(arguments).out;
  for (const char* part : {"will be created", "amount", "--delimiter", "CREATE TABLE", "5 MiB"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  EXPECT_FALSE(std::filesystem::exists(target->url()));
  EXPECT_EQ(sandbox.json({"jobs"}), Json::array());
}

TEST_F(CliOutput, CleanKeepsAnotherJournalsFreshStageUntilToldItsAge) {
  start_held_job();
  sandbox.kill_all();
  std::filesystem::remove_all(sandbox.state());

  EXPECT_THAT(sandbox.run({"clean", target->url()}).out, HasSubstr("--older-than"));
  EXPECT_EQ(sandbox.json({"clean", target->url()}).at("kept").size(), 1);
  const Json trial = sandbox.json({"clean", target->url(), "--older-than", "0", "--dry-run"});
  EXPECT_EQ(trial.at("removed").size(), 1);
  EXPECT_FALSE(target->stages().empty());
  EXPECT_EQ(sandbox.json({"clean", target->url(), "--older-than", "0"}).at("removed").size(), 1);
  expect_no_trace();
}

}  // namespace
}  // namespace waybill::test
