// write-parquet-sample NAME FILE writes the sample of that name, for tests/system/parquet_test.cc.

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <map>

namespace {

struct SampleColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string values;  // As a JSON array.
};

std::map<std::string, std::vector<SampleColumn>> samples() {
  using namespace arrow;
  const std::vector<SampleColumn> nanos{{"at", timestamp(TimeUnit::NANO), "[-1, 1234567891]"}};
  return {
      {"types",
       {{"u8", uint8(), "[255, 0, null]"},
        {"u32", uint32(), "[4294967295, 0, null]"},
        {"u64", uint64(), "[18446744073709551615, 0, null]"},
        {"wide", decimal256(50, 10),
         R"(["-1234567890123456789012345678901234567890.0123456789", "0.0000000001", null])"},
        {"day", date32(), "[-719162, 2932896, null]"},
        {"clock", time64(TimeUnit::MICRO), "[86399999999, 0, null]"},
        {"ms", timestamp(TimeUnit::MILLI), "[-1, 253402300799999, null]"},
        {"zoned", timestamp(TimeUnit::MICRO, "Europe/Berlin"), "[1, 0, null]"},
        {"word", dictionary(int32(), utf8()), R"(["é", "", null])"},
        {"raw", binary(), R"(["a\u0000", "", null])"},
        {"nested", struct_({field("n", list(float64())), field("m", map(int32(), utf8()))}),
         R"([{"n": [0.1, NaN, null], "m": [[1, "a\"\n"]]}, {"n": [], "m": null}, null])"}}},
      {"nanos", nanos},
      {"int96", nanos},
  };
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  const std::vector<SampleColumn> columns = samples().at(argv[1]);
  for (const SampleColumn& column : columns) {
    fields.push_back(arrow::field(column.name, column.type));
    arrays.push_back(arrow::json::ArrayFromJSONString(column.type, column.values).ValueOrDie());
  }
  parquet::ArrowWriterProperties::Builder options;
  if (std::string_view(argv[1]) == "int96") {
    options.enable_deprecated_int96_timestamps();
  } else {
    options.store_schema();
  }
  const auto file = arrow::io::FileOutputStream::Open(argv[2]).ValueOrDie();
  const auto table = arrow::Table::Make(arrow::schema(fields), arrays);
  constexpr int64_t kRowsInGroup = 2;
  const arrow::Status written =
      parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), file, kRowsInGroup,
                                 parquet::default_writer_properties(), options.build());
  return written.ok() && file->Close().ok() ? 0 : 1;
}
