#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/worker/postgres/frames.h"
#include "worker/postgres/postgres.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

const CatalogType kBoolean{"boolean", 16};
const CatalogType kBigint{"bigint", 20};
const CatalogType kSmallint{"smallint", 21};
const CatalogType kInteger{"integer", 23};
const CatalogType kText{"text", 25};
const CatalogType kReal{"real", 700};
const CatalogType kDouble{"double precision", 701};
const CatalogType kVarchar3{"character varying(3)", 1043, 7};
const CatalogType kDate{"date", 1082};
const CatalogType kTime{"time", 1083};
const CatalogType kTimestamp{"timestamp", 1114};
const CatalogType kTimestamp0{"timestamp(0)", 1114, 0};
const CatalogType kZoned{"timestamptz", 1184};
const CatalogType kNumeric{"numeric", 1700};
const CatalogType kPrice{"numeric(5,2)", 1700, (5 << 16) + 2 + 4};
const CatalogType kUuid{"uuid", 2950};
const CatalogType kJsonb{"jsonb", 3802, -1, "jsonb"};

Column column_of(const CatalogType& type) {
  const TargetType target = target_type(type);
  return {.name = "c",
          .type = type.declared,
          .rule = {target.value, {DecimalMark::point}},
          .storage = target.storage};
}

struct Encoded {
  std::string hex;
  Digest digest;
};

Encoded encode(const std::vector<Column>& columns, const std::vector<TextRow>& rows,
               Algorithm algorithm = Algorithm::xxh3_128) {
  const std::string frame = frame_of(rows);
  ChunkBuffer chunk;
  Encoded encoded;
  encoded.digest = encode_frame({Engine::postgresql, algorithm, "in.csv", columns},
                                FrameReader(frame, columns.size()), chunk);
  for (const char byte : chunk.bytes()) {
    encoded.hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  }
  return encoded;
}

// A value's bytes after its length, which must be as many as its size rule says.
std::string field(const CatalogType& type, const std::string& text) {
  const std::string hex = encode({column_of(type)}, {{text}}).hex;
  const uint64_t size = target_type(type).size.of(text.size());
  EXPECT_EQ(hex.size() / 2, kRowBytes + size) << text;
  EXPECT_EQ(hex.substr(0, 12), fmt::format("0001{:08x}", size - kLengthBytes)) << text;
  return hex.substr(12);
}

TEST(PostgresEncoder, WritesEachTypeAsBinaryCopyHasIt) {
  EXPECT_EQ(field(kBoolean, "true"), "01");
  EXPECT_EQ(field(kSmallint, "-2"), "fffe");
  EXPECT_EQ(field(kInteger, "258"), "00000102");
  EXPECT_EQ(field(kBigint, "9007199254740993"), "0020000000000001");
  EXPECT_EQ(field(kReal, "1.5"), "3fc00000");
  EXPECT_EQ(field(kDouble, "-2"), "c000000000000000");
  EXPECT_EQ(field(kDate, "1999-12-31"), "ffffffff");
  EXPECT_EQ(field(kDate, "infinity"), "7fffffff");
  EXPECT_EQ(field(kTime, "00:00:01"), "00000000000f4240");
  EXPECT_EQ(field(kTimestamp, "2000-01-01 00:00:00.000001"), "0000000000000001");
  EXPECT_EQ(field(kTimestamp, "-Infinity"), "8000000000000000");
  EXPECT_EQ(field(kZoned, "2000-01-01T01:00:01+01:00"), "00000000000f4240");
  EXPECT_EQ(field(kUuid, "00112233-4455-6677-8899-AABBCCDDEEFF"),
            "00112233445566778899aabbccddeeff");
  EXPECT_EQ(field(kVarchar3, "äöü"), "c3a4c3b6c3bc");
  EXPECT_EQ(field(kText, ""), "");
}

TEST(PostgresEncoder, PadsANumericWithZeroDigits) {
  EXPECT_EQ(field(kNumeric, "-12345.678"), "0003000140000003000109291a7c");
  EXPECT_EQ(field(kNumeric, "50.00"), "000200000000000200320000");
  EXPECT_EQ(field(kNumeric, "0.00001"), "0003fffe0000000503e800000000");
  EXPECT_EQ(field(kNumeric, "1e5"), "0002000100000000000a0000");
  EXPECT_EQ(field(kNumeric, "-0.0"), "000200000000000100000000");
  EXPECT_EQ(field(kPrice, "7"), "00010000000000020007");
  EXPECT_EQ(field(kPrice, "NaN"), "00020000c000000000000000");
}

TEST(PostgresEncoder, ANumericOfAnySpellingTakesTheSizeThatItsLengthGives) {
  std::mt19937 random(1);
  const auto digits = [&](size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('0' + (random() % 10));
    return text;
  };
  for (size_t whole = 1; whole < 30; ++whole) {
    for (size_t fraction = 0; fraction < 30; ++fraction) {
      const std::string plain = digits(whole) + (fraction > 0 ? "." + digits(fraction) : "");
      for (const char* exponent : {"", "e1", "e2", "e3", "e-1", "e-30"}) {
        EXPECT_FALSE(field(kNumeric, plain + exponent).empty());
      }
    }
  }
}

TEST(PostgresEncoder, TheDigestIsOfValuesAndNotOfSpellings) {
  const std::vector columns{column_of(kText), column_of(kPrice), column_of(kInteger)};
  const Digest plain = encode(columns, {{"a", "1.5", "7"}}).digest;
  EXPECT_EQ(encode(columns, {{"a", "  001.5000 ", " 7"}}).digest, plain);
  EXPECT_NE(encode(columns, {{"a", "1.51", "7"}}).digest, plain);
  EXPECT_NE(encode(columns, {{"b", "1.5", "7"}}).digest, plain);
  EXPECT_NE(encode(columns, {{"a", "1.5", "8"}}).digest, plain);
}

TEST(PostgresEncoder, CountingAloneWritesTheSameBytes) {
  const std::vector columns{column_of(kNumeric), column_of(kText)};
  const std::vector<TextRow> rows{{"1.50", "a"}, {std::nullopt, "b"}};
  const Encoded counted = encode(columns, rows, Algorithm::none);
  EXPECT_EQ(counted.hex, encode(columns, rows).hex);
  EXPECT_EQ(counted.digest, Digest{.rows = 2});
}

TEST(PostgresEncoder, AnEmptyStringIsNullInAConvertedColumn) {
  EXPECT_EQ(encode({column_of(kJsonb), column_of(kText)}, {{"", ""}}).hex, "0002ffffffff00000000");
}

TEST(PostgresEncoder, AnInfiniteNumericNeedsPostgres14) {
  const auto encode_for = [](uint32_t version, const std::string& text) {
    const std::string frame = frame_of({{text}});
    ChunkBuffer chunk;
    return encode_frame({.columns = {column_of(kNumeric)}, .server_version = version},
                        FrameReader(frame, 1), chunk)
        .rows;
  };
  EXPECT_EQ(encode_for(140000, "Infinity"), 1);
  EXPECT_EQ(encode_for(130020, "NaN"), 1);
  EXPECT_THAT([&] { encode_for(130020, "-Infinity"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("line 2"), HasSubstr("PostgreSQL 14"))));
}

TEST(PostgresEncoder, RefusesWhatDoesNotFitExactlyAndSaysWhere) {
  const std::vector<std::pair<CatalogType, std::string>> misfits{
      {kPrice, "1.005"},      {kPrice, "1000"},
      {kPrice, "Infinity"},   {kNumeric, "1e131072"},
      {kNumeric, "1e-16384"}, {kSmallint, "32768"},
      {kVarchar3, "abc "},    {kTimestamp0, "2026-01-01 00:00:00.5"},
      {kDate, "2026-02-30"},  {kText, std::string{'a', '\0'}}};
  for (const auto& misfit : misfits) {
    EXPECT_THAT([&] { encode({column_of(misfit.first)}, {{std::nullopt}, {misfit.second}}); },
                ThrowsMessage<Error>(AllOf(HasSubstr("in.csv, line 3"), HasSubstr("\"c\""))))
        << misfit.second;
  }
}

TEST(PostgresEncoder, RefusesNullInANotNullColumn) {
  Column column = column_of(kInteger);
  column.not_null = true;
  EXPECT_THAT([&] { encode({column}, {{std::nullopt}}); },
              ThrowsMessage<Error>(HasSubstr("NOT NULL")));
}

TEST(PostgresEncoder, AnyValueOutgrowsAColumnThatHadNone) {
  Column column = column_of(kText);
  column.provisional = column.unseen = true;
  EXPECT_EQ(encode({column}, {{std::nullopt}}).digest.rows, 1);
  EXPECT_THROW(encode({column}, {{"1"}}), OutgrownError);
}

TEST(PostgresEncoder, AnInferredColumnTakesNoneOfTheServersOwnWords) {
  Column column = column_of(kDate);
  column.rule.inferred = true;
  EXPECT_THROW(encode({column}, {{"infinity"}}), Error);
}

TEST(PostgresEncoder, BytesTravelAsThemselves) {
  const CatalogType bytea{"bytea", oids::kBytea};
  EXPECT_EQ(field(bytea, "\\x00fF"), "00ff");
  EXPECT_EQ(field(bytea, "0x"), "");
  EXPECT_THROW(field(bytea, "\\x0"), Error);
  EXPECT_THROW(field(bytea, "abcd"), Error);
}

TEST(PostgresEncoder, RefusesAFarDateThatDoesNotExistOrWouldOverflow) {
  for (const char* text : {"0002-02-29 BC", "0000-01-01 BC", "10100-02-29", "5874898-01-01"}) {
    EXPECT_THROW(field(kDate, text), Error) << text;
  }
  EXPECT_THROW(field(kTimestamp, "294277-01-10 00:00:00"), Error);
}

TEST(PostgresInference, ADeclaredTypeGetsTheNarrowestThatHoldsIt) {
  const std::vector<std::pair<ValueType, std::string>> types{
      {{.kind = Kind::integer, .bits = 16}, "smallint"},
      {{.kind = Kind::real, .bits = 32}, "real"},
      {{.kind = Kind::decimal, .precision = 18, .scale = 2}, "numeric(18,2)"},
      {{.kind = Kind::decimal, .precision = 2000}, "numeric"},
      {{.length = 5}, "character varying(5)"},
      {{.length = 20'000'000}, "text"},
      {{.kind = Kind::timestamp_tz, .fraction_digits = 3}, "timestamp(3) with time zone"},
      {{.kind = Kind::time, .fraction_digits = 7}, "time without time zone"},
      {{.kind = Kind::bytes, .length = 8}, "bytea"},
      {{.kind = Kind::json}, "jsonb"}};
  for (const auto& [type, declared] : types) EXPECT_EQ(holding_type(type).declared, declared);
  EXPECT_EQ(holding_type(types[2].first).value.scale, 2);
  EXPECT_EQ(holding_type(types[7].first).value.fraction_digits, 6);
}

TEST(PostgresInference, AnInferredTimeFinerThanMicrosecondsIsText) {
  SourceColumn column{.rule = {{.kind = Kind::timestamp, .fraction_digits = 3}}};
  EXPECT_EQ(inferred_type(column).value.fraction_digits, 6);
  column.rule.type.fraction_digits = 7;
  EXPECT_EQ(inferred_type(column).declared, "text");
}

}  // namespace
}  // namespace waybill::postgres
