#include "tests/system/parquet_fixture.h"

namespace waybill::test::parquet_parts {
namespace {

using testing::HasSubstr;

class ParquetParts : public ParquetFixture {
 protected:
  void put(const std::string& name, std::string_view content) {
    create_directories(sandbox.path(name).parent_path());
    sandbox.write(name, content);
  }

  void write_sales() {
    sample("one", "sales/year=2025/region=eu/part-0.parquet");
    sample("two", "sales/year=2026/region=a%2Fb%3D%C3%A9+5%/part-0.parquet");
    sample("two", "sales/year=2026/region=__HIVE_DEFAULT_PARTITION__/part-0.parquet");
    put("sales/_SUCCESS", "");
    put("sales/year=2025/region=eu/_SUCCESS", "");
    put("sales/year=2025/region=eu/.part-0.parquet.crc", "crc");
  }
};
FOR_EACH_TARGET(ParquetParts);

TEST_P(ParquetParts, FoldersNamedKeyEqualsValueAreColumns) {
  write_sales();
  sample("no_rows", "sales/_common_metadata");
  sandbox.json({"load", "sales/", target->url()});
  load_as("files", "sales/*/*/*");
  load_as("folders", "sales/*");
  for (const std::string table : {"sales", "files", "folders"}) {
    EXPECT_THAT(target->query("SELECT id, year + 1, region FROM " + table),
                testing::UnorderedElementsAreArray(
                    Rows{{"1", "2026", "eu"}, {"2", "2027", "a/b=é+5%"}, {"2", "2027", "NULL"}}))
        << table;
  }
}

TEST_P(ParquetParts, OneFileHasTheColumnsOfItsFoldersToo) {
  write_sales();
  load_as("file", "sales/year=2025/region=eu/part-0.parquet");
  load_as("folder", "sales/year=2025");
  EXPECT_EQ(target->query("SELECT * FROM file"), (Rows{{"1", "2025", "eu"}}));
  EXPECT_EQ(target->query("SELECT * FROM folder"), (Rows{{"1", "2025", "eu"}}));
  load_as("without", "sales/year=2025", {"--columns", "id"});
  EXPECT_EQ(target->query("SELECT * FROM without"), (Rows{{"1"}}));
}

TEST_P(ParquetParts, AFileThatHasTheColumnKeepsItsOwnValues) {
  sample("one", "sales/region=asia/part.parquet");
  sample("with_region", "sales/region=eu/part.parquet");
  load_as("t", "sales");
  EXPECT_EQ(target->query("SELECT * FROM t ORDER BY id"), (Rows{{"1", "asia"}, {"3", "Europe"}}));
}

TEST_P(ParquetParts, PartsNeedNoExtensionAndNotesBesideThemArePassedOver) {
  sample("one", "sales/000000_0");
  sample("two", "sales/000001_0");
  put("sales/README.md", "Sales");
  load_as("t", "sales");
  EXPECT_EQ(target->query("SELECT * FROM t ORDER BY id"), (Rows{{"1"}, {"2"}}));
}

TEST_P(ParquetParts, AFolderWhoseFilesMayNotBeItsRowsIsRefused) {
  for (const std::string mark : {"_delta_log/0.json", "_temporary/0/part.parquet", "more.csv"}) {
    std::filesystem::remove_all(sandbox.path("sales"));
    sample("one", "sales/part.parquet");
    put("sales/" + mark, "{}");
    const Outcome outcome = sandbox.run({"load", "sales", target->url()});
    EXPECT_EQ(outcome.status, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("--allow raw-parts"));
  }
  load_as("allowed", "sales", {"--allow", "raw-parts"});
  load_as("pattern", "sales/*.parquet");
  std::filesystem::remove(sandbox.path("sales/more.csv"));
  create_directories(sandbox.path("sales/_temporary/0"));
  load_as("finished", "sales");
  for (const char* table : {"allowed", "pattern", "finished"}) EXPECT_EQ(target->count(table), 1);
}

TEST_P(ParquetParts, AColumnGetsATypeThatHoldsEveryPart) {
  const Rows expected{{"1", "NULL", "NULL", "a", "9007199254740993", "1970-01-01 00:00:00.001"},
                      {"5000000000", "8", "1970-01-01", "b", "0.5", "1970-01-01 00:00:00.000001"}};
  for (const auto& [first, second] : {std::pair{"narrow", "wide"}, {"wide", "narrow"}}) {
    sample(first, "parts/0.parquet");
    sample(second, "parts/1.parquet");
    const std::string table = first;
    load_as(table, "parts/*.parquet");
    EXPECT_EQ(
        target->query("SELECT id, note + 1, day, word, count, at FROM " + table + " ORDER BY id"),
        expected);
    EXPECT_EQ(std::stod(target->value("SELECT sum(price) FROM " + table)), 12345679.625);
    EXPECT_EQ(Json::parse(target->value("SELECT tags FROM " + table + " WHERE id > 1")),
              Json::parse("[2, 3]"));
  }
}

TEST_P(ParquetParts, PartsOfUnlikeKindsNeedAType) {
  sample("one", "parts/0.parquet");
  sample("text_id", "parts/1.parquet");
  EXPECT_THAT(expect_refusal(load_as("t", "parts", {}, 3), "ambiguous_input"), HasSubstr("--type"));
  load_as("t", "parts", {"--type", "id=text"});
  EXPECT_EQ(target->query("SELECT id FROM t ORDER BY id"), (Rows{{"1"}, {"x"}}));
}

}  // namespace
}  // namespace waybill::test::parquet_parts
