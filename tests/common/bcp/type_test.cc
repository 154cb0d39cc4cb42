#include "common/bcp/type.h"

#include <gmock/gmock.h>

#include "common/bcp/code_page.h"
#include "common/bcp/text.h"
#include "tests/common/bcp/hex.h"

namespace waybill::bcp {
namespace {

TEST(NativeType, NamesAreReadAsCreateTableReadsThem) {
  const std::vector<std::pair<std::string, std::string>> names{
      {" INTEGER ", "int"},
      {"DEC ( 5 , 2 )", "decimal(5,2)"},
      {"numeric", "numeric(18,0)"},
      {"float(24)", "real"},
      {"double  precision", "float"},
      {"datetime2", "datetime2(7)"},
      {"nvarchar", "nvarchar(1)"},
      {"national character varying(MAX)", "nvarchar(max)"},
      {"varchar(8000) collate Greek_CI_AS", "varchar(8000) COLLATE Greek_CI_AS"},
  };
  for (const auto& [typed, name] : names) {
    EXPECT_EQ(type_name(parse_type(typed).value()), name);
    EXPECT_EQ(parse_type(name), parse_type(typed));
  }
  for (const char* name :
       {"", "xml", "int(4)", "decimal(39)", "decimal(5,6)", "decimal(max)", "time(8)", "float(0)",
        "nvarchar(4001)", "varchar(0)", "char(max)", "text(5)", "varchar(5", "varchar()",
        "varchar(5) x", "int collate Greek_CI_AS", "nchar collate a;b",
        "char collate Klingon_BIN"}) {
    EXPECT_EQ(parse_type(name), std::nullopt) << name;
  }
}

TEST(NativeType, ACollationNamesItsCodePage) {
  EXPECT_EQ(code_page_of("SQL_Latin1_General_CP1_CI_AS"), 1252);
  EXPECT_EQ(code_page_of("SQL_Latin1_General_Pref_CP437_CI_AS"), 437);
  EXPECT_EQ(code_page_of("SQL_Ukrainian_CP1251_CS_AS"), 1251);
  EXPECT_EQ(code_page_of("Serbian_Latin_100_CI_AI"), 1250);
  EXPECT_EQ(code_page_of("Chinese_PRC_Stroke_90_BIN"), 936);
  EXPECT_EQ(code_page_of("Japanese_XJIS_140_CI_AS_UTF8"), kUtf8);
  EXPECT_EQ(code_page_of("Indic_General_90_CI_AS"), std::nullopt);
}

TEST(NativeType, EveryCodePageUndoesItself) {
  for (const uint32_t number :
       {437, 850, 874, 932, 936, 949, 950, 1250, 1251, 1252, 1253, 1254, 1255, 1256, 1257, 1258}) {
    const CodePage& page = CodePage::numbered(number);
    int characters = 0;
    for (int byte = 0x80; byte <= 0xFF; ++byte) {
      const std::string code = (is_double_byte(number) ? "\xE0" : "") + std::string(1, char(byte));
      std::string text;
      if (!page.decode(code, text)) continue;
      std::string again(text.size(), '\0');
      again.resize(page.encode(text, again.data()) - again.data());
      EXPECT_EQ(again, code) << number;
      ++characters;
    }
    EXPECT_GT(characters, 90) << number;
  }
}

TEST(NativeText, RefusesBytesThatAreNoValueOfTheirType) {
  const std::string zeros = " 0000 00000000 00000000 00000000";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"bit", "02"},
      {"int", "0102"},
      {"float", "000000000000f07f"},
      {"decimal", "000001 0000" + zeros},
      {"decimal", "020301 0000" + zeros},
      {"decimal", "020002 0100" + zeros},
      {"decimal", "020001 6400" + zeros},
      {"date", "dbb937"},
      {"time", "00c0692ac9"},
      {"datetime2", "0000000000 ffffff"},
      {"datetimeoffset", "0000000000 3af90a 4903"},
      {"datetimeoffset", "0000000000 000000 ffff"},
      {"datetime", "452effff 00000000"},
      {"datetime", "ffffff7f 00000000"},
      {"datetime", "00000000 00828b01"},
      {"smalldatetime", "0000 a005"},
      {"nvarchar(9)", "3dd8"},
      {"nvarchar(9)", "3dd8 4100"},
      {"nvarchar(9)", "00de 00de"},
      {"varchar(9) COLLATE Japanese_CI_AS", "82"},
      {"varchar(9) COLLATE Latin1_General_100_BIN2_UTF8", "e9"},
  };
  for (const auto& [type, digits] : cases) {
    std::string text;
    EXPECT_NE(append_text(parse_type(type).value(), unhex(digits), text), "") << type << digits;
  }
}

}  // namespace
}  // namespace waybill::bcp
