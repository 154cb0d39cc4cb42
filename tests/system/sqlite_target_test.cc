#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Strings = std::vector<std::string>;

class SqliteLoad : public testing::Test {
 protected:
  Arguments append(const std::string& csv, const Arguments& more = {}) const {
    Arguments arguments{
        "load", sandbox.write("in.csv", csv), target->url(), "--table", "t", "--mode", "append"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
  }

  std::unique_ptr<TestTarget> target = make_target(Engine::sqlite);
  Sandbox sandbox;
};

TEST_F(SqliteLoad, InferredColumnsKeepTheirValuesThroughAnAppend) {
  const Arguments load = append(
      "zip,n,price,exact,ok,day,at\n"
      "00501,9007199254740993,1.50,0.12345678901234567890,true,9999-12-31,2026-12-25T10:00:00+01:00"
      "\n",
      {"--allow", "repeat"});
  const Json first = sandbox.json(load);
  EXPECT_EQ(sandbox.json(load)["digest"], first["digest"]);
  EXPECT_THAT(target->connect()->column("SELECT type FROM pragma_table_info('t')"),
              ElementsAre("TEXT", "INTEGER", "REAL", "TEXT", "BOOLEAN", "DATE", "TIMESTAMP"));
  const Strings row{"00501",      "9007199254740993",    "1.5", "0.12345678901234567890", "1",
                    "9999-12-31", "2026-12-25T09:00:00Z"};
  EXPECT_THAT(target->query("SELECT * FROM t"), ElementsAre(row, row));
}

TEST_F(SqliteLoad, ALateDecimalThatNoDoubleHoldsMakesTheColumnText) {
  std::string csv = "a\n";
  for (int i = 0; i < 200'000; ++i) csv += "1.5\n";
  sandbox.json(append(csv + "0.12345678901234567890\n"));
  EXPECT_EQ(target->value("SELECT min(a) FROM t"), "0.12345678901234567890");
  EXPECT_EQ(target->count("t"), 200'001);
}

TEST_F(SqliteLoad, AValueThatAffinityWouldChangeStopsTheLoad) {
  target->query("CREATE TABLE t (zip STRING)");
  const Json error = sandbox.json(append("zip\n10001\n00501\n"), 3)["error"];
  EXPECT_EQ(error["code"], "invalid_value");
  EXPECT_THAT(error["message"].get<std::string>(), HasSubstr("line 3"));
  EXPECT_EQ(target->count("t"), 0);
  EXPECT_THAT(target->stages(), IsEmpty());
}

TEST_F(SqliteLoad, AFailedLoadLeavesNoFileAtAll) {
  sandbox.json(append(make_csv(100) + "x,y,1,2024-01-01\n", {"--type", "id=integer"}), 3);
  EXPECT_THAT(files_under(fs::path(target->url()).parent_path()), IsEmpty());
}

TEST_F(SqliteLoad, RowsKeepTheOrderOfTheFile) {
  sandbox.json(append(make_csv(5000), {"--max-rows", "20"}));
  EXPECT_EQ(target->value("SELECT count(*) FROM t WHERE rowid = id"), "5000");
}

TEST_F(SqliteLoad, ADatabaseThatAppearsMeanwhileKeepsItsTables) {
  sandbox.set_faults("sqlite.before_link=hold");
  Process load = sandbox.start(append(make_csv(100)));
  sandbox.wait_for_hold("sqlite.before_link");
  target->query("CREATE TABLE other (a); INSERT INTO other VALUES (1)");
  sandbox.release("sqlite.before_link");
  EXPECT_EQ(load.wait().status, 0);
  EXPECT_EQ(target->count("other"), 1);
  EXPECT_EQ(target->count("t"), 100);
  EXPECT_THAT(target->stages(), IsEmpty());
}

TEST_F(SqliteLoad, ALockedTargetIsWaitedFor) {
  sandbox.json(append(make_csv(1)));
  const auto writer = target->connect();
  writer->query("BEGIN IMMEDIATE");
  sandbox.set_faults("");
  Process load = sandbox.start(append(make_csv(100, 2), {"--lock-timeout", "10ms"}));
  wait_until([&] { return sandbox.hits("importer.before_publish") >= 2; }, "a second try");
  writer->query("COMMIT");
  EXPECT_EQ(load.wait().status, 0);
  EXPECT_EQ(target->count("t"), 101);
}

TEST_F(SqliteLoad, ATargetThatStaysLockedFailsTheLoadCleanly) {
  sandbox.json(append(make_csv(1)));
  const auto writer = target->connect();
  writer->query("BEGIN IMMEDIATE");
  const Json report =
      sandbox.json(append(make_csv(100, 2), {"--lock-timeout", "10ms", "--retry-for", "50ms"}), 1);
  EXPECT_EQ(report["error"]["code"], "lock_timeout");
  EXPECT_EQ(target->count("t"), 1);
  EXPECT_THAT(target->stages(), IsEmpty());
}

TEST_F(SqliteLoad, ANewDatabaseFollowsTheUmaskOfTheCommandNotOfTheDaemon) {
  sandbox.write("in.csv", make_csv(3));
  output_of({"sh", "-c",
             "umask 077 && waybill load in.csv a.db && umask 022 && waybill load in.csv b.db"},
            sandbox.inside());
  EXPECT_EQ(fs::status(sandbox.path("a.db")).permissions(), fs::perms{0600});
  EXPECT_EQ(fs::status(sandbox.path("b.db")).permissions(), fs::perms{0644});
}

class SqliteJournalMode : public SqliteLoad, public testing::WithParamInterface<const char*> {};

TEST_P(SqliteJournalMode, OthersReadAndWriteWhileRowsAreStagedAndTheModeStays) {
  sandbox.json(append(make_csv(1)));
  target->query(std::string("PRAGMA journal_mode = ") + GetParam());
  sandbox.set_faults("target.before_chunk_commit@2=hold");
  Process load = sandbox.start(append(make_csv(100, 2), {"--max-rows", "10"}));
  sandbox.wait_for_hold("target.before_chunk_commit");
  EXPECT_EQ(target->count("t"), 1);
  target->query("INSERT INTO t (id) VALUES (0)");
  sandbox.release("target.before_chunk_commit");
  EXPECT_EQ(load.wait().status, 0);
  EXPECT_EQ(target->count("t"), 102);
  EXPECT_EQ(target->value("PRAGMA journal_mode"), GetParam());
  EXPECT_THAT(files_under(fs::path(target->url()).parent_path()), ElementsAre("target.db"));
}

TEST_P(SqliteJournalMode, APublisherKilledOnEitherSideOfItsCommitAppendsOnce) {
  sandbox.json(append(make_csv(1)));
  target->query(std::string("PRAGMA journal_mode = ") + GetParam());
  sandbox.set_faults("target.before_publish_commit=kill,target.after_publish_commit=kill");
  sandbox.json(append(make_csv(100, 2)));
  EXPECT_EQ(sandbox.hits("importer.before_publish"), 3);
  EXPECT_EQ(target->count("t"), 101);
  EXPECT_THAT(target->stages(), IsEmpty());
}

TEST_P(SqliteJournalMode, AnOpenReadHoldsUpAReplaceOnlyWithoutWal) {
  sandbox.json(append(make_csv(3)));
  target->query(std::string("PRAGMA journal_mode = ") + GetParam());
  const auto reader = target->connect();
  reader->query("BEGIN; SELECT * FROM t");
  sandbox.set_faults("");
  Process load = sandbox.start({"load", sandbox.write("new.csv", make_csv(100)), target->url(),
                                "--table", "t", "--mode", "replace", "--lock-timeout", "10ms"});
  wait_until([&] { return sandbox.hits("importer.before_publish") >= 2 || !load.running(); });
  EXPECT_EQ(load.running(), std::string_view(GetParam()) != "wal");
  EXPECT_EQ(reader->value("SELECT count(*) FROM t"), "3");
  reader->query("COMMIT");
  EXPECT_EQ(load.wait().status, 0);
  EXPECT_EQ(reader->value("SELECT count(*) FROM t"), "100");
  EXPECT_EQ(sandbox.hits("importer.before_import"), 1);
}

INSTANTIATE_TEST_SUITE_P(, SqliteJournalMode, testing::Values("delete", "wal"),
                         [](const auto& mode) { return std::string(mode.param); });

}  // namespace
}  // namespace waybill::test
