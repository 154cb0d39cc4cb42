#include "worker/postgres/table_name.h"

#include <gmock/gmock.h>

#include "common/error/error.h"

namespace waybill::postgres {
namespace {

std::string parsed(std::string_view text) {
  const TableName name = parse_table_name(text);
  return (name.schema ? name.schema->folded + '|' : "") + name.table.folded;
}

TEST(PostgresTableName, OnlyAnUnquotedPartFolds) {
  EXPECT_EQ(parsed("Shop.Orders"), "shop|orders");
  EXPECT_EQ(parsed(R"("Shop".Orders)"), "Shop|orders");
  EXPECT_EQ(parse_table_name("Orders").table.exact, "Orders");
}

TEST(PostgresTableName, QuotesKeepDotsAndDoubledQuotes) {
  EXPECT_EQ(parsed(R"("a.b"."c""d")"), R"(a.b|c"d)");
}

TEST(PostgresTableName, AQuoteThatSurroundsNoPartIsOrdinary) {
  EXPECT_EQ(parsed(R"(a"b; drop table x)"), R"(a"b; drop table x)");
  EXPECT_EQ(parsed(R"("a"b)"), R"("a"b)");
  EXPECT_EQ(parsed(R"("a)"), R"("a)");
}

TEST(PostgresTableName, RefusesWhatTheServerWouldNotKeepAsTyped) {
  EXPECT_EQ(parsed(std::string(63, 'a')).size(), 63);
  EXPECT_THROW(parse_table_name(std::string(64, 'a')), Error);
  for (const char* text : {"", "a.", ".a", "a.b.c", R"("")", "_Waybill_batches"}) {
    EXPECT_THROW(parse_table_name(text), Error) << text;
  }
}

}  // namespace
}  // namespace waybill::postgres
