#include <fmt/core.h>

#include "tests/system/postgres_fixture.h"

namespace waybill::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class PostgresReferences : public PostgresLoad {
 protected:
  static constexpr std::array kActions{"NO ACTION", "RESTRICT",    "CASCADE",
                                       "SET NULL",  "SET DEFAULT", "NO ACTION INITIALLY DEFERRED"};

  void make_parent_and_child(std::string_view action) const {
    query(
        fmt::format("DROP TABLE IF EXISTS t, child; CREATE TABLE t (id int PRIMARY KEY, v text);"
                    "CREATE TABLE child (up int CONSTRAINT link REFERENCES t ON DELETE {});"
                    "INSERT INTO t VALUES (1, 'old'), (2, 'old'); INSERT INTO child VALUES (1); "
                    "GRANT ALL ON t TO PUBLIC",
                    action));
  }

  static auto names(const std::string& key) {
    return AllOf(StartsWith("row_still_referenced"), HasSubstr(key));
  }

  static inline const Arguments kJanuary{"--table", "t",      "--mode",     "window", "--window",
                                         "day",     "--from", "2026-01-01", "--to",   "2026-02-01"};
};

TEST_F(PostgresReferences, AReferencedRowIsUpdatedAndNeverLostWhateverTheAction) {
  for (const char* action : kActions) {
    SCOPED_TRACE(action);
    make_parent_and_child(action);
    EXPECT_THAT(error_of(replace("id,v\n2,new\n", {}, 3)),
                AllOf(names("(id)=(1)"), HasSubstr("child"), HasSubstr("link")));
    EXPECT_THAT(counts_of(replace("id,v\n1,new\n3,new\n")), ElementsAre(1, 1, 1));
    EXPECT_EQ(query("SELECT id, v FROM t JOIN child ON up = id"), (Rows{{"1", "new"}}));
  }
}

TEST_F(PostgresReferences, SoItIsForARoleThatCannotSeeTheReferringRows) {
  query("GRANT CREATE ON SCHEMA public TO " + become("blind"));
  for (const char* action : kActions) {
    SCOPED_TRACE(action);
    make_parent_and_child(action);
    EXPECT_THAT(error_of(replace("id,v\n2,new\n", {}, 3)), names("link"));
    EXPECT_THAT(counts_of(replace("id,v\n1,new\n")), ElementsAre(0, 1, 1));
    EXPECT_EQ(query("TABLE child"), Rows{{"1"}});
  }
  make_parent_and_child("CASCADE");
  query("GRANT SELECT ON child TO PUBLIC; ALTER TABLE child ENABLE ROW LEVEL SECURITY");
  EXPECT_THAT(error_of(replace("id,v\n2,new\n", {}, 3)), names("link"));
  query("ALTER DATABASE " + database + " SET track_counts = off");
  EXPECT_THAT(error_of(replace("id,v\n2,new\n", {}, 1)), HasSubstr("track_counts"));
  EXPECT_EQ(query("TABLE child"), Rows{{"1"}});
}

TEST_F(PostgresReferences, AReferenceThatCommitsWhilePublicationWaitsIsSeen) {
  make_parent_and_child("CASCADE");
  const auto writer = connect_postgres(url);
  writer->query("BEGIN; INSERT INTO child VALUES (2)");
  Process loading =
      sandbox.start(command("id,v\n1,new\n", {"--mode", "replace", "--table", "t", "--json"}));
  wait_until([&] { return !query("SELECT FROM pg_locks WHERE NOT granted").empty(); });
  writer->query("COMMIT");
  EXPECT_THAT(error_of(loading.wait().json()), names("(id)=(2)"));
  EXPECT_EQ(value("SELECT count(*) FROM child"), "2");
}

TEST_F(PostgresReferences, AKeyTwiceInTheSourceBreaksItsConstraint) {
  make_parent_and_child("CASCADE");
  EXPECT_THAT(
      error_of(replace("id,v\n1,a\n1,b\n", {}, 3)),
      AllOf(StartsWith("constraint_violation"), HasSubstr("t_pkey"), HasSubstr("(id)=(1)")));
}

TEST_F(PostgresReferences, EachOfSeveralReferencedKeysMustSurvive) {
  query(
      "CREATE TABLE t (id int PRIMARY KEY, a text, b int, note text DEFAULT 'none', UNIQUE (a, b));"
      "CREATE TABLE by_id (id int REFERENCES t ON UPDATE CASCADE);"
      "CREATE TABLE by_code (b int, a text, FOREIGN KEY (b, a) REFERENCES t (b, a) ON UPDATE "
      "CASCADE);"
      "INSERT INTO t VALUES (1, 'x', 1, 'old'), (2, 'y', 2, 'old');"
      "INSERT INTO by_id VALUES (1); INSERT INTO by_code VALUES (2, 'y')");
  EXPECT_THAT(error_of(replace("id,a,b\n1,x,1\n2,z,2\n", {}, 3)), names("(b, a)=(2, y)"));
  EXPECT_THAT(error_of(replace("id,a,b\n5,x,1\n2,y,2\n", {}, 3)), names("(id)=(1)"));
  // What nothing refers to may change, in either key. A column that the source lacks is reset.
  replace("id,a,b\n1,w,1\n2,y,2\n", {"--allow", "missing-columns"});
  replace("id,a,b\n1,w,1\n7,y,2\n");
  EXPECT_EQ(query("TABLE t ORDER BY 1"), (Rows{{"1", "w", "1", "none"}, {"7", "y", "2", "none"}}));
  EXPECT_EQ(query("SELECT * FROM by_id, by_code"), (Rows{{"1", "2", "y"}}));
}

TEST_F(PostgresReferences, ASourceWithoutTheReferencedKeyGoesByAnotherOrIsRefused) {
  query(
      "CREATE TABLE t (id serial PRIMARY KEY, code text UNIQUE, v int);"
      "CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE);"
      "INSERT INTO t (code) VALUES ('a'), ('b'); INSERT INTO child VALUES (2)");
  EXPECT_THAT(error_of(replace("v\n1\n", {}, 3)), names("(id)=(2)"));
  replace("code,v\nb,1\nc,2\n");
  EXPECT_EQ(query("TABLE t ORDER BY 1"), (Rows{{"2", "b", "1"}, {"3", "c", "2"}}));
}

TEST_F(PostgresReferences, RowsThatReferToEachOtherChangeTogether) {
  for (const char* action : {"RESTRICT", "CASCADE", "SET NULL"}) {
    SCOPED_TRACE(action);
    query(
        fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, name text UNIQUE,"
                    " up int REFERENCES t ON DELETE {}); INSERT INTO t VALUES (1, 'root', NULL), "
                    "(2, 'b', 1), (3, 'c', 1)",
                    action));
    EXPECT_THAT(error_of(replace("id,name,up\n2,b,1\n", {}, 3)), names("(id)=(1)"));
    EXPECT_THAT(counts_of(replace("id,name,up\n2,b,4\n4,root,\n")), ElementsAre(1, 1, 2));
    EXPECT_THAT(counts_of(merge("id,up\n4,5\n5,\n")), ElementsAre(1, 1, 0));
    EXPECT_EQ(query("SELECT id, up FROM t ORDER BY 1"),
              (Rows{{"2", "4"}, {"4", "5"}, {"5", "NULL"}}));
  }
}

TEST_F(PostgresReferences, AWindowKeepsWhatRowsOutsideItReferTo) {
  query(
      "CREATE TABLE t (id int PRIMARY KEY, day date, up int REFERENCES t ON DELETE CASCADE);"
      "INSERT INTO t VALUES (1, '2026-01-01', NULL), (2, '2026-01-02', 1), (3, NULL, 1)");
  EXPECT_THAT(error_of(load("id,day,up\n", kJanuary, 3)), names("(id)=(1)"));
  EXPECT_THAT(error_of(load("id,day,up\n1,2026-01-05,\n3,2026-01-05,\n", kJanuary, 3)),
              HasSubstr("t_pkey"));
  EXPECT_THAT(counts_of(load("id,day,up\n1,2026-01-05,\n", kJanuary)), ElementsAre(0, 1, 1));
  EXPECT_EQ(query("SELECT id FROM t ORDER BY 1"), (Rows{{"1"}, {"3"}}));
}

TEST_F(PostgresReferences, AReferenceToAPartitionOrItsParentCounts) {
  query(
      "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id);"
      "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);"
      "CREATE TABLE high PARTITION OF t DEFAULT;"
      "CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE) PARTITION BY RANGE (id);"
      "CREATE TABLE children PARTITION OF child DEFAULT;"
      "CREATE TABLE direct (id int REFERENCES high ON DELETE CASCADE);"
      "INSERT INTO t VALUES (1), (2), (11); INSERT INTO child VALUES (1); INSERT INTO direct "
      "VALUES (11)");
  EXPECT_THAT(error_of(replace("id\n1\n", {}, 3)), names("direct"));
  EXPECT_THAT(error_of(replace("id\n11\n", {}, 3)), names("child"));
  EXPECT_THAT(error_of(load("id\n2\n", {"--table", "low", "--mode", "replace"}, 3)),
              names("child"));
  EXPECT_THAT(replace("id\n1\n11\n").at("warnings"), testing::IsEmpty());
  EXPECT_EQ(query("SELECT * FROM child, direct"), (Rows{{"1", "11"}}));
}

}  // namespace
}  // namespace waybill::test
