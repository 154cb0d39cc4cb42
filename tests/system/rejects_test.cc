#include <fmt/core.h>

#include <regex>
#include <sstream>

#include "tests/system/load_fixture.h"

namespace waybill::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Rejects : public LoadFixture {
 protected:
  static Arguments setting_aside(int most, Arguments flags = {}) {
    flags.insert(flags.end(), {"--max-rejects", std::to_string(most), "--rejects", "bad.csv"});
    return flags;
  }

  std::string file(const std::string& name = "bad.csv") const {
    return read_file(sandbox.path(name));
  }

  // Of the file: the reasons, or else the lines that are not Waybill's.
  std::vector<std::string> lines(bool reasons) const {
    const std::string start = "#waybill reject: ";
    std::vector<std::string> found;
    std::istringstream text(file());
    for (std::string line; std::getline(text, line);) {
      if (reasons && line.starts_with(start)) found.push_back(line.substr(start.size()));
      if (!reasons && !line.starts_with("#waybill ")) found.push_back(line);
    }
    return found;
  }

  void mend(const std::string& pattern, const std::string& replacement) const {
    sandbox.write("bad.csv", std::regex_replace(file(), std::regex(pattern), replacement));
  }

  Json load_mended(Arguments flags = {}, int status = 0) {
    flags.insert(flags.end(), {"--mode", "append"});
    return finish(sandbox.start(command(flags, "bad.csv")), status);
  }

  // 400 rows in 8 chunks. The fourth chunk is all bad, and the seventh is all good.
  void write_spotty_file() {
    std::string csv = "id,n\n";
    bad_lines = {"id,n"};
    for (int id = 1; id <= 400; ++id) {
      const bool bad = (id > 150 && id <= 200) || (id % 20 == 0 && (id <= 300 || id > 350));
      const std::string line = fmt::format("{},{}", id, !bad ? "1" : id % 3 == 0 ? "1,extra" : "x");
      csv += line + '\n';
      if (bad) bad_lines.push_back(line);
    }
    sandbox.write("in.csv", csv);
    spotty = command(setting_aside(static_cast<int>(bad_lines.size()) - 1,
                                   {"--type", "n=bigint", "--max-rows", "50"}));
  }

  void expect_spotty_loaded(const Json& report) {
    const auto rejected = static_cast<int64_t>(bad_lines.size()) - 1;
    EXPECT_EQ(report.at("rejected_rows"), rejected);
    EXPECT_EQ(report.at("rows"), 400 - rejected);
    EXPECT_THAT(report.at("warnings").dump(), HasSubstr("rows were set aside in"));
    const std::string rows = std::to_string(400 - rejected);
    EXPECT_EQ(target->query("SELECT count(*), count(DISTINCT id) FROM t"), (Rows{{rows, rows}}));
    EXPECT_EQ(lines(false), bad_lines);
    EXPECT_FALSE(exists(sandbox.path("bad.csv.1")));
    expect_tidy();
  }

  void cut_spotty_off_at(const std::string& point) {
    write_spotty_file();
    sandbox.set_faults(point + "=kill_all");
    ASSERT_EQ(sandbox.run(spotty).status, 128 + SIGKILL);
    wait_until([&] { return sandbox.processes().empty(); });
    sandbox.set_faults("");
  }

  std::vector<std::string> bad_lines;
  Arguments spotty;
};
FOR_EACH_TARGET(Rejects);

TEST_P(Rejects, EachKindOfBadRowIsSetAsideAsWrittenAndLoadsOnceMended) {
  target->query("CREATE TABLE t (id bigint, name text NOT NULL, n bigint)");
  const Json report = load(
      "Stock report\n\nid;name;n\n1;a;1\n2;\"b \"\"x\"\"\";ten\n3;;3\n4;d\n5;\"e\n#waybill "
      "end\";ten\n"
      "6;f;6\n",
      setting_aside(4, {"--mode", "append"}));
  EXPECT_EQ(report.at("rows"), 2);
  EXPECT_EQ(report.at("rejected_rows"), 4);
  EXPECT_THAT(lines(false), ElementsAre("id;name;n", R"(2;"b ""x""";ten)", "3;;3", "4;d", "5;\"e"));
  EXPECT_THAT(lines(true), ElementsAre(HasSubstr(R"(in.csv, line 5, column "n")"),
                                       HasSubstr(R"(in.csv, line 6, column "name")"),
                                       HasSubstr("in.csv, line 7: "), HasSubstr("line 8,")));

  EXPECT_THAT(expect_refusal(load_mended({}, 3), "field_count_mismatch"),
              HasSubstr("bad.csv, line 9"));
  mend(";ten\n", ";10\n");
  mend("3;;3", "3;c;3");
  mend("4;d", "4;d;4");
  const Json mended = load_mended({"--skip", "2"});
  EXPECT_EQ(mended.at("skipped_lines"), 0);
  EXPECT_THAT(mended.at("warnings"), IsEmpty());
  EXPECT_THAT(target->connect()->column("SELECT name FROM t ORDER BY id"),
              ElementsAre("a", "b \"x\"", "c", "d", "e\n#waybill end", "f"));
}

TEST_P(Rejects, RowsOutsideTheWindowAreSetAside) {
  const Json report = load("id,day\n1,2026-01-01\n2,2026-02-01\n3,\n",
                           setting_aside(2, {"--mode", "window", "--window", "day", "--from",
                                             "2026-01-01", "--to", "2026-02-01"}));
  EXPECT_EQ(report.at("rows"), 1);
  EXPECT_THAT(lines(false), ElementsAre("id,day", "2,2026-02-01", "3,"));
  EXPECT_THAT(lines(true).at(0), HasSubstr("outside the window"));
}

TEST_P(Rejects, OneTooManyPublishesNothingAndListsTheEarliest) {
  write_spotty_file();
  const Json refused = finish(
      sandbox.start(command(setting_aside(3, {"--type", "n=bigint", "--max-rows", "50"}))), 3);
  EXPECT_THAT(expect_refusal(refused, "too_many_rejects"), HasSubstr("in.csv, line 21"));
  EXPECT_THAT(target->tables(), IsEmpty());
  EXPECT_THAT(lines(false), ElementsAre("id,n", "20,x", "40,x", "60,1,extra"));

  const std::string earlier = file();
  EXPECT_THAT(finish(sandbox.start(spotty)).at("warnings").dump(), HasSubstr("bad.csv.1"));
  EXPECT_EQ(file("bad.csv.1"), earlier);
  EXPECT_EQ(lines(false), bad_lines);
}

TEST_P(Rejects, AnInferredTypeWidensInsteadAndTheLoadThatStartsOverRejectsOnce) {
  std::string csv = "id,n\n1,1,extra\n";
  for (int id = 0; id < 3000; ++id) csv += "2,2\n";
  sandbox.write(
      "in.csv",
      std::regex_replace(csv, std::regex("2,2"), std::string(1500, 'a') + ",2") + "b,x\n");
  const Json report = finish(sandbox.start(command(setting_aside(1))));
  EXPECT_EQ(report.at("rows"), 3001);
  EXPECT_EQ(sandbox.hits("daemon.after_plan"), 2);
  EXPECT_THAT(lines(false), ElementsAre("id,n", "1,1,extra"));
}

TEST_P(Rejects, EachIsInTheFileOnceWhereverTheLoadIsKilled) {
  write_spotty_file();
  for (const std::string fault :
       {"encoder.before_seal@3=kill", "encoder.after_seal@4=kill", "importer.after_import@4=kill",
        "importer.after_import@5=kill_all", "daemon.after_receipt@7=kill_daemon",
        "daemon.before_rejects=kill_all", "daemon.amid_rejects=kill_all",
        "daemon.after_rejects=kill_all", "daemon.after_complete=kill_all",
        "target.after_publish_commit=kill_all", "cli.before_acknowledge=kill"}) {
    SCOPED_TRACE(fault);
    target->query("DROP TABLE IF EXISTS t");
    fs::remove(sandbox.path("bad.csv"));
    sandbox.set_faults(fault);
    Outcome outcome = sandbox.run(spotty);
    ASSERT_GT(sandbox.hits(fault.substr(0, fault.find_first_of("@="))), 0);
    if (outcome.status == 128 + SIGKILL) {
      if (fault.ends_with("kill_all")) wait_until([&] { return sandbox.processes().empty(); });
      outcome = sandbox.run(spotty);
    }
    ASSERT_EQ(outcome.status, 0) << outcome;
    expect_spotty_loaded(outcome.json());
  }
}

TEST_P(Rejects, ACompleteStageWhoseRejectsAreLostIsLoadedAgain) {
  cut_spotty_off_at("importer.before_audit");
  fs::remove(sandbox.path("bad.csv"));
  const Json report = finish(sandbox.start(spotty));
  EXPECT_EQ(report.at("chunks_reused"), 0);
  expect_spotty_loaded(report);
}

TEST_P(Rejects, ADaemonWritesThemWithNoCommandWaiting) {
  cut_spotty_off_at("importer.after_import@5");
  fs::remove(sandbox.path("bad.csv"));
  sandbox.start_daemon();
  expect_spotty_loaded(sandbox.wait_for_job(sandbox.json({"jobs"}).at(0).at("job")));

  target->query("DROP TABLE t");
  fs::remove(sandbox.path("bad.csv"));
  spotty.insert(spotty.end(), {"--detach", "--verify", "count"});  // Not the job above.
  expect_spotty_loaded(sandbox.wait_for_job(finish(sandbox.start(spotty)).at("job")));
}

// What follows does not depend on the engine.
using RejectsFiles = Rejects;
INSTANTIATE_TEST_SUITE_P(, RejectsFiles, testing::Values(Engine::sqlite),
                         testing::PrintToStringParamName());

TEST_P(RejectsFiles, NoOtherFileIsWrittenOver) {
  const std::string csv = "id\nx\n";
  sandbox.write("in.csv", csv);
  sandbox.write("notes.txt", "mine\n");
  fs::create_hard_link(sandbox.path("in.csv"), sandbox.path("link.csv"));
  for (const std::string& name : Arguments{"in.csv", "link.csv", "notes.txt", target->url()}) {
    expect_refusal(finish(sandbox.start(command({"--max-rejects", "1", "--rejects", name})), 2),
                   "rejects_file_taken");
  }
  for (const Arguments& flags : {Arguments{"--max-rejects", "1"}, Arguments{"--rejects", "bad.csv"},
                                 Arguments{"--max-rejects", "1", "--rejects", "no/such/folder"}}) {
    expect_refusal(finish(sandbox.start(command(flags)), 2), "bad_usage");
  }
  EXPECT_EQ(file("in.csv"), csv);
  EXPECT_EQ(file("notes.txt"), "mine\n");

  sandbox.set_faults("daemon.before_rejects=hold");
  Process held = sandbox.start(command(setting_aside(1, {"--type", "id=bigint"})));
  sandbox.wait_for_hold("daemon.before_rejects");
  sandbox.write("bad.csv", "mine too\n");
  sandbox.release("daemon.before_rejects");
  expect_refusal(finish(std::move(held), 2), "rejects_file_taken");
  EXPECT_EQ(file(), "mine too\n");
  EXPECT_THAT(target->tables(), IsEmpty());
}

TEST_P(RejectsFiles, ACleanLoadLeavesTheFileEmptyAndDevNullDropsThem) {
  EXPECT_EQ(load(make_csv(5), setting_aside(1)).at("rejected_rows"), 0);
  EXPECT_EQ(fs::file_size(sandbox.path("bad.csv")), 0);
  const Arguments dropping{"--mode", "append", "--max-rejects", "1", "--rejects", "/dev/null"};
  EXPECT_EQ(load("id\nx\n", dropping).at("rejected_rows"), 1);
  expect_rows(5);
}

TEST_P(RejectsFiles, AStreamsRejectsAreKeptAndTheirFileLoadsAsAStream) {
  const Arguments flags{"--no-header", "--names", "id", "--type", "id=bigint", "--mode", "append"};
  EXPECT_EQ(
      sandbox.run_with_input(command(setting_aside(2, flags), "-"), "1\ntwo\n3\nfour\n").status, 0);
  EXPECT_THAT(lines(true).at(0), HasSubstr("standard input, line 2"));
  mend("\ntwo", "\n2");
  mend("\nfour", "\n4");
  const Outcome mended = sandbox.run_with_input(command(flags, "-"), file());
  EXPECT_EQ(mended.status, 0) << mended;
  expect_rows(4);
}

TEST_P(RejectsFiles, JsonLinesThatAreMalformedOrMisfitAreSetAside) {
  target->query("CREATE TABLE t (id bigint, name text)");
  sandbox.write(
      "in.jsonl",
      "{\"id\":1}\n{\"id\":2,\n{\"id\": \"three\", \"name\":\"\\u00e9\"}\n[4]\n{\"id\":5}\n");
  const Json report =
      finish(sandbox.start(command(setting_aside(3, {"--mode", "append"}), "in.jsonl")));
  EXPECT_EQ(report.at("rows"), 2);
  EXPECT_THAT(lines(false),
              ElementsAre(R"({"id":2,)", R"({"id": "three", "name":"\u00e9"})", "[4]"));
  mend(":2,", ":2}");
  mend("\"three\",", "3,");
  mend("\\[4\\]", R"({"id":4})");
  load_mended();
  expect_rows(5);
}

TEST_P(RejectsFiles, SeveralFilesKeepTheirOwnHeadersAndDialects) {
  target->query("CREATE TABLE t (id bigint, name text)");
  sandbox.write("a.csv", "id,name,junk\n1,a,j\nx2,b,j\n");
  sandbox.write("b.csv", "name\tid\nc\t3\nd\nd,e\tx5\n");
  const Arguments flags{"--exclude", "junk"};
  Arguments both = command(setting_aside(3, {"--exclude", "junk", "--mode", "append"}), "a.csv");
  both.insert(both.begin() + 2, "b.csv");
  EXPECT_EQ(finish(sandbox.start(both)).at("rows"), 2);
  EXPECT_THAT(lines(true), ElementsAre(HasSubstr("a.csv, line 3"), HasSubstr("b.csv, line 3"),
                                       HasSubstr("b.csv, line 4")));
  mend("x(\\d)", "$1");
  mend("\nd\n", "\nd\t4\n");
  load_mended(flags);
  expect_rows(5);
  EXPECT_EQ(target->value("SELECT name FROM t WHERE id = 5"), "d,e");
}

TEST_P(RejectsFiles, ADatabasesRowsAreSetAsideAsCsv) {
  connect_sqlite(sandbox.path("from.db"))
      ->query(
          "CREATE TABLE s (id integer, name text, note text);"
          "INSERT INTO s VALUES (1, 'a', NULL), (2, NULL, ''), (3, NULL, 'NULL, \"x\"')");
  target->query("CREATE TABLE t (id bigint, name text NOT NULL, note text)");
  finish(sandbox.start(
      command(setting_aside(2, {"--source-table", "s", "--mode", "append"}), "from.db")));
  EXPECT_THAT(lines(false),
              ElementsAre(R"("id","name","note")", R"("2",,"")", R"("3",,"NULL, ""x""")"));
  mend(",,", ",b,");
  load_mended();
  EXPECT_THAT(target->connect()->column("SELECT quote(note) FROM t ORDER BY id"),
              ElementsAre("NULL", "''", "'NULL, \"x\"'"));
}

}  // namespace
}  // namespace waybill::test
