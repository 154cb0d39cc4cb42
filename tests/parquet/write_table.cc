// write-parquet-table FILE [NAME TYPE VALUES]... writes those columns. A TYPE is as Arrow prints
// it, and VALUES are a JSON array.

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

namespace {

std::shared_ptr<arrow::DataType> type_named(const std::string& name) {
  using namespace arrow;
  if (name.starts_with("decimal128(")) {
    return decimal128(std::stoi(name.substr(name.find('(') + 1)),
                      std::stoi(name.substr(name.find(',') + 1)));
  }
  for (const auto& type : {boolean(), int16(), int32(), int64(), float32(), float64(), utf8(),
                           binary(), date32(), time64(TimeUnit::MICRO), timestamp(TimeUnit::MICRO),
                           timestamp(TimeUnit::MICRO, "Asia/Tokyo")}) {
    if (type->ToString() == name) return type;
    if (list(type)->ToString() == name) return list(type);
  }
  return null();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc % 3 != 2) return 2;
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (int at = 2; at < argc; at += 3) {
    const auto type = type_named(argv[at + 1]);
    fields.push_back(arrow::field(argv[at], type));
    arrays.push_back(arrow::json::ArrayFromJSONString(type, argv[at + 2]).ValueOrDie());
  }
  const auto file = arrow::io::FileOutputStream::Open(argv[1]).ValueOrDie();
  constexpr int64_t kRowsInGroup = 25;
  const arrow::Status written =
      parquet::arrow::WriteTable(*arrow::Table::Make(arrow::schema(fields), arrays),
                                 arrow::default_memory_pool(), file, kRowsInGroup);
  return written.ok() && file->Close().ok() ? 0 : 1;
}
