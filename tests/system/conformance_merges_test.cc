#include "tests/system/follow_fixture.h"

namespace waybill::test::merges {
namespace {

using testing::HasSubstr;

// Merges of rows that leave values out, or that repeat a key.
class ConformanceMerges : public FollowFixture {
 protected:
  void make_wide_table() {
    sql("CREATE TABLE t (id int PRIMARY KEY, a varchar(9), b varchar(9) NOT NULL DEFAULT 'none')");
    sql("INSERT INTO t VALUES (1, 'a1', 'b1'), (2, 'a2', 'b2')");
  }
  Json load_json(const std::string& lines, const Arguments& flags, int status = 0) {
    return finish(sandbox.start(command(flags, sandbox.write("in.jsonl", lines))), status);
  }
  Json expect_digest_of(const Json& report) {
    return sandbox.json({"audit", target->url(), "--table", "t", "--expect", report.at("digest")});
  }

  const Arguments last = merge + Arguments{"--on-duplicate", "last"};
};
FOR_EACH_TARGET(ConformanceMerges);
FOR_SQL_SERVER(ConformanceMerges);

TEST_P(ConformanceMerges, AKeyThatARowLacksStaysAndOnlyNullWritesNull) {
  make_wide_table();
  EXPECT_EQ(counts(load_json(R"({"id":1,"a":"x"}
                                {"id":2,"b":"y"}
                                {"id":3,"a":"z"})",
                             merge)),
            "+1 ~2 -0");
  EXPECT_EQ(rows("id, a, b"), "1:x:b1 2:a2:y 3:z:none");
  load_json("{\"id\":1,\"a\":null}\n{\"id\":2}\n", merge);
  EXPECT_EQ(rows("id, a, b"), "1:NULL:b1 2:a2:y 3:z:none");
  EXPECT_THAT(
      expect_refusal(load_json("{\"id\":1}\n{\"id\":2,\"b\":null}\n", merge, 3), "invalid_value"),
      HasSubstr("line 2"));
}

TEST_P(ConformanceMerges, SoDoesAColumnThatOneFileLacks) {
  make_wide_table();
  sandbox.write("in/1.csv", "id,a\n1,x\n");
  sandbox.write("in/2.csv", "id,b\n2,y\n");
  finish(sandbox.start(command(merge, "in/*.csv")));
  EXPECT_EQ(rows("id, a, b"), "1:x:b1 2:a2:y");
}

TEST_P(ConformanceMerges, AbsenceSurvivesChoosingColumnsLateKeysAndRejects) {
  make_wide_table();
  std::string lines = "{\"id\":1,\"A\":\"x\"}\n{\"id\":\"bad\"}\n";
  const std::string padding(100'000, ' ');
  for (int id = 10; id < 60; ++id)
    lines += fmt::format("{{\"id\":{},\"pad\":\"{}\"}}\n", id, padding);
  const Json report =
      load_json(lines + "{\"id\":2,\"b\":\"y\"}\n",
                merge + Arguments{"--exclude", "pad", "--max-rejects", "1", "--rejects", "bad"});
  EXPECT_EQ(report.at("rejected_rows"), 1);
  EXPECT_EQ(spell(target->query("SELECT * FROM t WHERE id < 11 ORDER BY 1")),
            "1:x:b1 2:a2:y 10:NULL:none");
}

TEST_P(ConformanceMerges, OtherModesWriteNull) {
  sql("CREATE TABLE t (id int, a varchar(9) DEFAULT 'none')");
  load_json("{\"id\":1,\"a\":\"x\"}\n{\"id\":2}\n", append);
  EXPECT_EQ(rows("id, a"), "1:x 2:NULL");
}

TEST_P(ConformanceMerges, TheRowsOfAFollowedKeyFoldColumnByColumn) {
  make_wide_table();
  write(R"({"id":1,"a":"p"}
           {"id":3,"b":"q"}
           {"id":1,"b":"r"}
           {"id":2,"a":"s"}
           {"id":3,"a":"t"}
           {"id":2,"a":null}
           {"id":1,"a":"u"}
           {"id":2}
)",
        "in.jsonl");
  const std::string job = follow(merge, "in.jsonl");
  flush(job);
  EXPECT_EQ(rows("id, a, b"), "1:u:r 2:NULL:b2 3:t:q");
  write("{\"id\":1,\"b\":\"v\"}\n{\"id\":4}\n", "in.jsonl");
  flush(job);
  EXPECT_EQ(rows("id, a, b"), "1:u:v 2:NULL:b2 3:t:q 4:NULL:none");
}

TEST_P(ConformanceMerges, ChecksSeeOnlyTheRowsThatArePublished) {
  make_table();
  const std::string csv = "id,v\n7,\n8,y\n7,x\n";
  const Arguments checks{"--check", "count(*) = 2", "--check", "count(v) = count(*)"};
  EXPECT_THAT(refused(csv, merge + Arguments{"--on-duplicate", "first"} + checks, "check_failed"),
              HasSubstr("count(v)"));
  refused(csv, last + Arguments{"--check", "count(*) = 3", "--verify", "count"}, "check_failed");
  load(csv, last + checks);
  EXPECT_EQ(rows(), old_rows + " 7:x 8:y");
}

TEST_P(ConformanceMerges, ThePrintedDigestIsThatOfTheRowsThatArePublished) {
  EXPECT_EQ(expect_digest_of(load("id,v\n7,w\n8,y\n7,x\n", last)).at("rows"), 2);
  sql("DROP TABLE t");
  expect_digest_of(load_json("{\"id\":1,\"a\":\"x\"}\n{\"id\":2,\"b\":\"y\"}\n", merge));
  sql("DROP TABLE t");
  expect_digest_of(load_json("{\"id\":1,\"a\":\"x\"}\n{\"id\":1,\"b\":\"y\"}\n", last));
  EXPECT_EQ(rows("*"), "1:x:y");
}

TEST_P(ConformanceMerges, APlanShowsOnlyTheSourcesColumns) {
  make_wide_table();
  sandbox.write("in.jsonl", "{\"id\":1,\"a\":\"x\"}\n");
  const Json plan =
      sandbox.json(Arguments{"plan", "in.jsonl", target->url(), "--table", "t"} + merge);
  EXPECT_EQ(plan.at("columns").size(), 2);
}

}  // namespace
}  // namespace waybill::test::merges
