#include <fmt/core.h>

#include "tests/system/conformance_fixture.h"

namespace waybill::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kOrders =
    "id,region,price,ratio,day,email\n"
    "1,north,0.10,1e-1,2026-01-03,a@x\n"
    "2,North,0.20,2e-1,2026-01-01,\n"
    "3,north,1234.20,1e30,2026-02-01,é@x\n"
    "9223372036854775807,,,-1e30,,Z@x\n";

Arguments checking(const std::vector<std::string>& checks) {
  Arguments flags;
  for (const std::string& check : checks) flags.insert(flags.end(), {"--check", check});
  return flags;
}

const Arguments kTrueOfOrders = checking({
    "count(*) = 4",
    "sum(price) = 1234.50",
    "avg(price) = 411.5",
    "sum(id) = 9223372036854775813",
    "sum(ratio) = 0.3",
    "count(email) < count(*)",
    "min(day) = '2026-01-01'",
    "min(email) = 'Z@x'",
    "max(email) = 'é@x'",
    "count(*) <= 2 by region",
    "top(2, price)",
    "max(day) by region",
});
const Arguments kUnsplittable = checking(
    {"count(distinct region) = 2", "median(id) = 2.5", "count(distinct id) = count(*) by region"});

void expect_found_in_orders(const Json& report) {
  const Json& checks = report.at("audit").at("checks");
  EXPECT_EQ(checks.at(1),
            Json::parse(R"({"check": "sum(price) = 1234.50", "passed": true, "value": 1234.5})"));
  EXPECT_EQ(checks.at(3).at("value"), "9223372036854775813");
  EXPECT_EQ(checks.at(5).at("versus"), 4);
  EXPECT_EQ(checks.at(10).at("value"), Json::parse("[1234.2, 0.2]"));
  EXPECT_EQ(checks.at(11).at("groups"),
            Json::parse(R"([{"group": null, "passed": null, "value": null},
      {"group": "North", "passed": null, "value": "2026-01-01"},
      {"group": "north", "passed": null, "value": "2026-02-01"}])"));
}

class Checking : public ConformanceFixture {
 protected:
  Json audit(const Arguments& flags, int status = 0) {
    return sandbox.json(Arguments{"audit", target->url(), "--table", "t"} + flags, status);
  }
};

TEST_P(Checking, ALoadAndEveryArmOfALaterAuditFindTheSame) {
  const Json loaded = load(kOrders, kTrueOfOrders + kUnsplittable);
  expect_found_in_orders(loaded);
  EXPECT_EQ(loaded.at("audit").at("arms").at(0).at("rows"), 4);
  const Arguments expect{"--expect", loaded.at("digest")};
  for (const std::string arms : {"auto", "host", "target", "both"}) {
    SCOPED_TRACE(arms);
    const Arguments flags = kTrueOfOrders + expect + Arguments{"--audit-on", arms};
    if (GetParam() == Engine::sqlite && arms != "auto" && arms != "host") {
      EXPECT_THAT(audit(flags, 2).at("error").at("message"), HasSubstr("--audit-on host"));
    } else if (arms == "both") {
      expect_found_in_orders(audit(flags));
    } else {
      EXPECT_EQ(audit(flags + kUnsplittable).at("audit").at("checks"),
                loaded.at("audit").at("checks"));
    }
  }
}

TEST_P(Checking, AFailingCheckShowsWhatItFoundAndPublishesNothing) {
  const Json report = load(kOrders, checking({"count(*) > 0", "sum(price) = 1234.51"}), 3);
  EXPECT_THAT(expect_refusal(report, "check_failed"),
              AllOf(HasSubstr("sum(price) = 1234.51"), HasSubstr("found 1234.5")));
  EXPECT_EQ(report.at("audit").at("checks").at(1).at("passed"), false);
  EXPECT_THAT(
      refused(kOrders, checking({"min(price) > 0 by region"}) + Arguments{"--verify", "count"},
              "check_failed"),
      HasSubstr(R"(1 of 3 groups; where "region" is NULL, it found NULL)"));
  EXPECT_THAT(refused("id\n", checking({"sum(id) >= 0"}), "check_failed"), HasSubstr("found NULL"));
  EXPECT_THAT(target->tables(), IsEmpty());

  // Checks are of the new rows, not of the table that they join.
  make_table();
  EXPECT_EQ(counts(load(change, merge + checking({"min(id) = 3"}))), "+2 ~1 -0");
}

TEST_P(Checking, ACheckThatCannotRunIsRefusedBeforeAnyRowIsStaged) {
  for (const auto& [check, problem] : std::vector<std::pair<std::string, std::string>>{
           {"sum(prise) > 0", "Did you mean \"price\""},
           {"avg(day) > 0", "needs numbers"},
           {"min(day) > 5", "compares a date with a number"},
           {"min(day) > 'soon'", "not a date"},
           {R"~(count("id); DROP TABLE t; --") > 0)~", "lack"}}) {
    EXPECT_THAT(refused(kOrders, checking({check}), "bad_usage", 2), HasSubstr(problem));
  }
  EXPECT_THAT(refused(kOrders, checking({"median(id) < 9"}) + Arguments{"--audit-on", "both"},
                      "bad_usage", 2),
              AllOf(HasSubstr("median(id) < 9"), HasSubstr("--audit-on host")));
  EXPECT_EQ(sandbox.hits("importer.before_open"), 0);
  EXPECT_EQ(audit({}, 2).at("error").at("code"), "table_missing");
}

TEST_P(Checking, AnAuditTellsWhetherATableIsStillWhatWasLoaded) {
  sql("CREATE TABLE t (id int, note varchar(9) DEFAULT 'old', v varchar(20), day date)");
  const Arguments expect{"--expect", load("day,id,v\n2026-01-01,1,a\n,2,b\n", append).at("digest")};
  EXPECT_THAT(audit(expect, 3).at("error").at("message"), HasSubstr("--columns"));
  const Arguments loaded = expect + Arguments{"--columns", "day,v,id"};
  EXPECT_EQ(audit(loaded + checking({"max(note) = 'old'", "sum(id) = 3"})).at("rows"), 2);
  EXPECT_EQ(audit(loaded + checking({"count(day) = 2"}), 3).at("error").at("code"), "check_failed");
  sql("UPDATE t SET v = 'B' WHERE id = 2");
  EXPECT_EQ(audit(loaded, 3).at("error").at("code"), "digest_mismatch");
}

TEST_P(Checking, AnAuditSeesOneSnapshot) {
  const Json loaded = load(make_csv(2000));
  if (mssql()) GTEST_SKIP() << "a writer may have to wait for the audit";
  if (!postgres()) sql(dialect.admit_readers);
  sandbox.set_faults("importer.after_snapshot=hold");
  Process auditing =
      sandbox.start({"audit", target->url(), "--table", "t", "--json", "--expect",
                     loaded.at("digest"), "--audit-on", postgres() ? "both" : "host"});
  sandbox.wait_for_hold("importer.after_snapshot");
  sql("UPDATE t SET amount = 0");
  sandbox.release("importer.after_snapshot");
  EXPECT_EQ(finish(std::move(auditing)).at("rows"), 2000);
}

FOR_EACH_TARGET(Checking);
FOR_SQL_SERVER(Checking);

TEST(CheckingBcpFiles, WorksOnTheStageAndOnTheFiles) {
  const Sandbox sandbox;
  const Arguments load{"load", sandbox.write("t.csv", kOrders), "bcp:out"};
  EXPECT_EQ(sandbox.json(load + checking({"count(*) = 5"}), 3).at("error").at("code"),
            "check_failed");
  const Json loaded = sandbox.json(load + kTrueOfOrders + kUnsplittable);
  expect_found_in_orders(loaded);

  const Arguments audit{"audit", "bcp:out", "--table", "t"};
  expect_found_in_orders(
      sandbox.json(audit + kTrueOfOrders + Arguments{"--expect", loaded.at("digest")}));
  const Json narrow =
      sandbox.json(load + Arguments{"--table", "narrow", "--columns", "price,email"});
  sandbox.json(audit + checking({"max(id) > 3"}) +
               Arguments{"--columns", "price,email", "--expect", narrow.at("digest")});
}

TEST(CheckingSqlite, TextsAreNumbersWhereACheckNeedsNumbers) {
  const auto target = make_target(Engine::sqlite);
  const Sandbox sandbox;
  target->query(
      "CREATE TABLE t (long TEXT, mixed); INSERT INTO t VALUES ('123456789012345678901234.5', 5), "
      "('9.5', '-5x'), ('10.25', x'3132')");
  const Arguments audit{"audit", target->url(), "--table", "t"};
  sandbox.json(audit + checking({"max(long) > 100", "min(long) = 9.5", "min(long) = '10.25'",
                                 "avg(long) > min(long)"}));
  const Json report =
      sandbox.json(audit + checking({"min(mixed) >= 0", "sum(mixed)", "top(1, mixed)"}), 3);
  EXPECT_THAT(report.at("error").at("message"),
              HasSubstr(R"("-5x", which is not a finite number)"));
  EXPECT_EQ(report.at("audit").at("checks").at(1).at("passed"), false);
  EXPECT_EQ(report.at("audit").at("checks").at(2).at("value").at(0), "\\x3132");
}

class SplitAudit : public ConformanceFixture {
 protected:
  static std::string arms_of(const Json& report) {
    std::string text;
    for (const Json& arm : report.at("audit").at("arms")) {
      if (arm.at("rows") > 0) text += arm.at("arm").get<std::string>() + ' ';
    }
    return text;
  }
  static std::string reason_of(const Json& report) { return report.at("audit").at("reason"); }
};

TEST_P(SplitAudit, ManyRowsAndGroupsGiveTheSameOnEveryChoiceOfArms) {
  sql("CREATE TABLE t AS SELECT i AS id, i % 30011 AS g, (i % 997) / 8.0::float8 AS x "
      "FROM generate_series(1, 120000) AS i");
  sql("ANALYZE t");
  const auto audit = [&](const std::string& arms) {
    return sandbox.json(
        Arguments{"audit", target->url(), "--table", "t", "--audit-on", arms, "--importers", "2"} +
        checking({"sum(id) = 7200060000", "count(*) >= 3 by g", "avg(x)"}));
  };
  const Json first = audit("auto");
  EXPECT_EQ(arms_of(first), "host ");
  const Json second = audit("auto");
  EXPECT_THAT(reason_of(second), testing::AnyOf(HasSubstr("small range"), HasSubstr("too small")));
  const Json both = audit("both");
  EXPECT_EQ(arms_of(both), "host target ");
  for (const Json& later : {second, both}) {
    EXPECT_EQ(later.at("digest"), first.at("digest"));
    EXPECT_EQ(later.at("audit").at("checks"), first.at("audit").at("checks"));
  }
}

TEST_P(SplitAudit, CostsAreMeasuredOnceAndOutliveTheDaemon) {
  const Arguments plan{
      "plan",   sandbox.write("in.csv", make_csv(20)), target->url(), "--table", "t", "--mode",
      "replace"};
  EXPECT_EQ(sandbox.json(plan).at("audit").at("costs"), nullptr);
  const Json first = finish(sandbox.start(command()));
  EXPECT_EQ(arms_of(first), "host ");
  EXPECT_THAT(reason_of(first), HasSubstr("first run"));

  sandbox.json({"shutdown"});
  const Json costs = sandbox.json(plan).at("audit").at("costs");
  EXPECT_EQ(costs.at("host").at("rows"), 20);
  EXPECT_EQ(costs.at("target_fixed"), nullptr);
  const Json second = finish(sandbox.start(command(replace)));
  EXPECT_EQ(second.at("digest"), first.at("digest"));
  EXPECT_NE(sandbox.json(plan).at("audit").at("costs").at("target_fixed"), nullptr);

  EXPECT_THAT(reason_of(load(make_csv(2000), replace)), HasSubstr("tenfold"));
  EXPECT_THAT(reason_of(load(make_csv(20), replace + Arguments{"--allow", "shrink"} +
                                               checking({"median(id) > 1"}))),
              HasSubstr("median(id) > 1"));
}

TEST_P(SplitAudit, ARoleWithOneConnectionStillGetsBothArms) {
  const std::string role = "lone_" + target->value("SELECT current_database()");
  load(make_csv(2000));
  sql(fmt::format("CREATE ROLE {0} LOGIN CONNECTION LIMIT 1; GRANT SELECT ON t TO {0}", role));
  std::string url = target->url();
  url.replace(url.find("postgres@"), 8, role);
  const Json report =
      sandbox.json({"audit", url, "--table", "t", "--audit-on", "both", "--retry-for", "20s"});
  EXPECT_EQ(arms_of(report), "host target ");
  EXPECT_EQ(report.at("audit").at("overlap_seconds"), 0);
}

INSTANTIATE_TEST_SUITE_P(, SplitAudit, testing::Values(Engine::postgres),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace waybill::test
