#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {
namespace {

namespace fs = std::filesystem;
using testing::IsEmpty;
using testing::SizeIs;

constexpr int64_t kStagedRows = 100;
constexpr const char* kBetweenChunks = "importer.before_import";

class SqliteRecovery : public testing::Test {
 protected:
  // Returns once some chunks are in the stage, with the importer held before the next.
  Process start_held_load() const {
    sandbox.set_faults(std::string(kBetweenChunks) + "@4=hold");
    Process process = sandbox.start(load);
    sandbox.wait_for_hold(kBetweenChunks);
    return process;
  }

  void expect_loaded_once(const Outcome& outcome) const {
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(target->count("t"), kStagedRows);
    EXPECT_EQ(target->value("SELECT sum(id) FROM t"), std::to_string(sum_of_ids(kStagedRows)));
    EXPECT_EQ(target->value("PRAGMA integrity_check"), "ok");
    EXPECT_THAT(target->stages(), IsEmpty());
  }

  void expect_survives(const std::function<void(const std::string& stage)>& harm) const {
    Process process = start_held_load();
    harm(target->stages().at(0));
    sandbox.release(kBetweenChunks);
    expect_loaded_once(process.wait());
  }

  std::unique_ptr<TestTarget> target = make_target(Engine::sqlite);
  Sandbox sandbox;
  Arguments load{"load", sandbox.write("t.csv", make_csv(kStagedRows)), target->url(), "--max-rows",
                 "10"};
};

TEST_F(SqliteRecovery, ADeletedStageIsMadeAgain) {
  expect_survives([](const std::string& stage) { fs::remove(stage); });
}

TEST_F(SqliteRecovery, ATruncatedStageIsMadeAgain) {
  expect_survives([](const std::string& stage) { fs::resize_file(stage, 0); });
}

TEST_F(SqliteRecovery, AnEmptiedStageIsMadeAgain) {
  expect_survives([&](const std::string&) { target->query_stage("DELETE FROM {}"); });
}

TEST_F(SqliteRecovery, AStageReplacedByAnotherDatabaseIsMadeAgain) {
  expect_survives([](const std::string& stage) {
    connect_sqlite(stage + ".new")->query("CREATE TABLE t (id, name, amount, day)");
    fs::rename(stage + ".new", stage);
  });
}

TEST_F(SqliteRecovery, CleanRemovesTheStageOfALostStateDirectory) {
  const Process process = start_held_load();
  sandbox.kill_all();
  fs::remove_all(sandbox.state());
  sandbox.json({"clean", target->url()});
  EXPECT_THAT(target->stages(), SizeIs(1));
  sandbox.json({"clean", target->url(), "--older-than", "0s"});
  EXPECT_THAT(files_under(fs::path(target->url()).parent_path()), IsEmpty());
}

TEST_F(SqliteRecovery, CleanLeavesTheLiveStageOfAnotherDaemon) {
  Process process = start_held_load();
  const Sandbox other;
  other.json({"clean", target->url(), "--older-than", "0s"});
  EXPECT_THAT(target->stages(), SizeIs(1));
  sandbox.release(kBetweenChunks);
  expect_loaded_once(process.wait());
  EXPECT_EQ(sandbox.hits("importer.before_open"), 1);
}

TEST_F(SqliteRecovery, CleaningAStageThatIsLinkedAlreadyKeepsTheDatabase) {
  sandbox.set_faults("sqlite.after_link=kill_all");
  sandbox.run(load);
  sandbox.kill_all();
  fs::remove_all(sandbox.state());
  EXPECT_THAT(target->stages(), SizeIs(1));
  expect_loaded_once(sandbox.run({"clean", target->url(), "--older-than", "0s"}));
}

class SqliteLinkKill : public SqliteRecovery,
                       public testing::WithParamInterface<std::tuple<std::string, std::string>> {};

TEST_P(SqliteLinkKill, LoadsOnce) {
  const auto& [step, action] = GetParam();
  sandbox.set_faults("sqlite." + step + "=" + action);
  if (action == "kill_all") {
    EXPECT_EQ(sandbox.run(load).status, 128 + SIGKILL);
  }
  expect_loaded_once(sandbox.run(load));
  EXPECT_GE(sandbox.hits("sqlite." + step), 1);
}

INSTANTIATE_TEST_SUITE_P(, SqliteLinkKill,
                         testing::Combine(testing::Values("before_link", "after_link"),
                                          testing::Values("kill", "kill_daemon", "kill_all")),
                         [](const auto& kill) {
                           return std::get<0>(kill.param) + "_" + std::get<1>(kill.param);
                         });

}  // namespace
}  // namespace waybill::test
