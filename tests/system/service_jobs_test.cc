#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using ServiceJobs = CommandFixture;

TEST_F(ServiceJobs, ADetachedJobCanBeWatchedAndItsReceiptsListed) {
  const Outcome outcome =
      shell("waybill watch $(waybill load orders.csv $TARGET --max-rows 10 --detach) --json");
  ASSERT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json().at("rows"), kRows);

  const Json receipts = sandbox.json({"receipts", outcome.json().at("job")});
  ASSERT_EQ(receipts.size(), kChunks);
  for (size_t ordinal = 0; ordinal < receipts.size(); ++ordinal) {
    EXPECT_EQ(receipts[ordinal].at("ordinal"), ordinal);
    EXPECT_EQ(receipts[ordinal].at("rows"), 10);
    EXPECT_EQ(receipts[ordinal].at("attempts"), 1);
  }
}

TEST_F(ServiceJobs, StatusShowsWorkersSlotsAndAcceptedReceipts) {
  const std::string job = start_held_job();
  wait_until([&] { return status(job).at("chunks") == 2; }, "two receipts");
  EXPECT_EQ(status(job).at("rows"), 20);

  const Json overview = sandbox.json({"status"});
  EXPECT_GE(overview.at("slots_used"), 1);
  EXPECT_EQ(overview.at("jobs").at(0).at("job"), job);
  EXPECT_TRUE(overview.at("jobs").at(0).at("waiting_on").is_string());
  const std::string text = sandbox.run({"status"}).out;
  EXPECT_THAT(text, HasSubstr(std::to_string(sandbox.wait_for_hold(kHold))));
  EXPECT_THAT(text, HasSubstr(job));
}

TEST_F(ServiceJobs, CancelReturnsOnceNothingIsLeft) {
  const std::string job = start_held_job();
  EXPECT_EQ(sandbox.json({"cancel", job}).at("state"), "cancelled");
  expect_no_trace();
  EXPECT_EQ(sandbox.json({"watch", job}, 130).at("state"), "cancelled");
}

TEST_F(ServiceJobs, CancelComesTooLateForAPublishedJob) {
  const Outcome outcome = sandbox.run({"cancel", sandbox.json(load()).at("job"), "--json"});
  EXPECT_EQ(outcome.json().at("state"), "succeeded");
  EXPECT_THAT(outcome.err, HasSubstr("too late"));
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ServiceJobs, APausedJobStallsNoOtherAndGoesOnWhenResumed) {
  const std::string job = start_held_job();
  sandbox.json({"pause", job});
  sandbox.release(kHold);
  wait_for_phase(job, "paused");

  EXPECT_EQ(sandbox.json({"load", "orders.csv", "other.db"}).at("rows"), kRows);
  EXPECT_EQ(status(job).at("phase"), "paused");
  EXPECT_LT(status(job).at("chunks"), kChunks);

  EXPECT_EQ(sandbox.json({"resume"}).at(0).at("job"), job);
  EXPECT_EQ(sandbox.json({"watch", job}).at("rows"), kRows);
}

TEST_F(ServiceJobs, ASlowTargetStallsNoOther) {
  const std::string job = start_held_job();
  EXPECT_EQ(sandbox.json({"load", "orders.csv", "other.db"}).at("rows"), kRows);
  EXPECT_EQ(status(job).at("state"), "running");
}

TEST_F(ServiceJobs, ASmallLoadPassesALargeOne) {
  sandbox.write_config("encoders = 1\n");
  sandbox.write("large.csv", make_csv(100'000));
  const std::string large =
      sandbox.json({"load", "large.csv", "large.db", "--max-rows", "1", "--detach"}).at("job");
  wait_until([&] { return status(large).at("chunks") > 0; }, "the large load to start");
  EXPECT_EQ(sandbox.json(load()).at("rows"), kRows);
  EXPECT_EQ(sandbox.json({"cancel", large}).at("state"), "cancelled");
}

TEST_F(ServiceJobs, JobsBeyondTheLimitQueueAndHoldNothing) {
  sandbox.write_config("max_jobs = 1\n");
  start_held_job();
  const std::string queued = sandbox.json({"load", "orders.csv", "b.db", "--detach"}).at("job");
  EXPECT_EQ(status(queued).at("phase"), "queued");
  EXPECT_EQ(status(queued).at("slots_used"), 0);
  EXPECT_EQ(sandbox.processes("importer").size(), 1);
  sandbox.release(kHold);
  EXPECT_EQ(sandbox.json({"watch", queued}).at("rows"), kRows);
}

TEST_F(ServiceJobs, AfterShutdownAnOnDemandDaemonResumesAJobOnlyWhenAsked) {
  const std::string job = start_held_job();
  sandbox.json({"shutdown"});
  wait_until([&] { return sandbox.processes().empty(); }, "every process to end");

  const Json parked = sandbox.json({"watch", job}, 1);
  EXPECT_EQ(parked.at("phase"), "parked");
  EXPECT_THAT(sandbox.run({"watch", job}).err, HasSubstr("waybill resume " + job));
  sandbox.json({"resume", job});
  EXPECT_EQ(sandbox.json({"watch", job}).at("chunks_reused"), 2);
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ServiceJobs, ShutdownEndsAWaitingLoadWhichARepeatThenJoins) {
  sandbox.set_faults("importer.before_import@3=hold");
  Process command = sandbox.start(load({"--json"}));
  sandbox.wait_for_hold(kHold);
  sandbox.json({"shutdown"});
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.json().at("state"), "failed");
  EXPECT_EQ(outcome.json().at("error").at("code"), "daemon_stopped");
  wait_until([&] { return sandbox.processes().empty(); }, "every process to end");

  EXPECT_EQ(sandbox.json(load()).at("job"), outcome.json().at("job"));
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ServiceJobs, AServiceStoppedBySigtermTakesUpItsJobAndItsClientsWaitForIt) {
  Process& service = sandbox.start_daemon();
  sandbox.set_variable("WAYBILL_SOCKET", sandbox.socket());
  sandbox.set_faults("importer.before_import@3=hold");
  Process command = sandbox.start(load({"--json"}));
  sandbox.wait_for_hold(kHold);
  Process watch = sandbox.start({"watch", newest_job().at("job")}, {.terminal = true});
  wait_until([&] { return !watch.err().empty(); }, "the watch to begin");

  service.signal(SIGTERM);
  EXPECT_EQ(service.wait().status, 0);
  EXPECT_THAT(target->tables(), IsEmpty());
  sandbox.start_daemon();
  const Outcome outcome = command.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(outcome.json().at("chunks_reused"), 2);
  EXPECT_EQ(watch.wait().status, 0);
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ServiceJobs, ALoadWaitsForAServiceNoLongerThanRetryFor) {
  sandbox.start_daemon();
  sandbox.set_variable("WAYBILL_SOCKET", sandbox.socket());
  sandbox.set_faults("importer.before_import=kill_daemon");
  const Json report = sandbox.json(load({"--retry-for", "200ms"}), 1);
  EXPECT_EQ(report.at("error").at("code"), "daemon_unreachable");
  EXPECT_TRUE(report.at("job").is_string());
}

}  // namespace
}  // namespace waybill::test
