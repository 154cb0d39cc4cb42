// waybill-parquet VERSION MAX_ROW_BYTES reads the Parquet file on its standard input and writes
// common/parquet/row_stream.h to its standard output. It is a program of its own because a build of
// Arrow may bring its own libstdc++ and OpenSSL.

#include <arrow/array.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "common/parquet/row_stream.h"
#include "common/rows/row.h"
#include "worker/parquet/spelling.h"

namespace waybill::parquet_stream {
namespace {

constexpr int64_t kBatchBytes = 1 << 20;
constexpr int64_t kMostBatchRows = 1024;

struct Refusal {
  Tag tag;
  std::string message;
};

void check(const arrow::Status& status) {
  if (status.ok()) return;
  throw Refusal{status.IsNotImplemented() ? Tag::unsupported : Tag::malformed, status.message()};
}

template <class Value>
Value take(arrow::Result<Value> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

template <class Plain>
std::string_view bytes_of(const Plain* first, size_t count = 1) {
  return {reinterpret_cast<const char*>(first), count * sizeof(Plain)};
}

void send(Tag tag, std::initializer_list<std::string_view> parts = {}) {
  Head head{tag, 0};
  for (const std::string_view part : parts) head.bytes += part.size();
  std::fwrite(&head, sizeof head, 1, stdout);
  for (const std::string_view part : parts) std::fwrite(part.data(), 1, part.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) _exit(1);  // The job has ended.
}

// One reading of the file, a batch at a time.
class Reading {
 public:
  Reading(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
          arrow::TimeUnit::type int96_unit) {
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays;
    arrays.set_pre_buffer(false);
    arrays.set_arrow_extensions_enabled(true);
    arrays.set_coerce_int96_timestamp_unit(int96_unit);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(file, pages));
    check(builder.properties(arrays)->Build(&reader_));
  }

  const parquet::FileMetaData& metadata() const { return *reader_->parquet_reader()->metadata(); }
  const std::vector<parquet::arrow::SchemaField>& columns() const {
    return reader_->manifest().schema_fields;
  }

  void start(int group, const std::vector<int>& leaves) {
    const auto sizes = metadata().RowGroup(group);
    const int64_t row_bytes = sizes->total_byte_size() / std::max<int64_t>(sizes->num_rows(), 1);
    reader_->set_batch_size(
        std::clamp<int64_t>(kBatchBytes / std::max<int64_t>(row_bytes, 1), 1, kMostBatchRows));
    batches_ = take(reader_->GetRecordBatchReader({group}, leaves));
  }

  // None at the end of the row group.
  std::shared_ptr<arrow::RecordBatch> next() {
    std::shared_ptr<arrow::RecordBatch> batch = take(batches_->Next());
    if (batch) check(batch->ValidateFull());  // Text must be UTF-8, for one.
    return batch;
  }

 private:
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

class RowWriter {
 public:
  RowWriter(uint64_t rows_in_file, uint64_t max_row_bytes)
      : rows_in_file_(rows_in_file), max_row_bytes_(max_row_bytes) {}

  void write(const std::vector<Values>& columns, int64_t index) {
    const size_t start = text_.size();
    ++rows_;
    for (const Values& column : columns) {
      const size_t at = text_.size();
      const bool present = append_value(column, index, text_);
      cells_.push_back(present ? Cell{static_cast<uint32_t>(at - start),
                                      static_cast<uint32_t>(text_.size() - at)}
                               : Cell{});
      if (text_.size() - start > max_row_bytes_)
        throw Refusal{Tag::too_long, std::to_string(rows_)};
    }
    sizes_.push_back(text_.size() - start);
    if (text_.size() + (cells_.size() * sizeof(Cell)) >= kRunBytes) flush();
  }

  void end() {
    if (rows_ != rows_in_file_) {
      throw Refusal{Tag::malformed, "its footer counts " + std::to_string(rows_in_file_) +
                                        " rows, and it holds " + std::to_string(rows_)};
    }
    flush();
    send(Tag::end);
  }

 private:
  void flush() {
    if (sizes_.empty()) return;
    const RowsHead head{sizes_.size(), rows_in_file_};
    send(Tag::rows, {bytes_of(&head), bytes_of(sizes_.data(), sizes_.size()),
                     bytes_of(cells_.data(), cells_.size()), text_});
    sizes_.clear();
    cells_.clear();
    text_.clear();
  }

  uint64_t rows_in_file_;
  uint64_t max_row_bytes_;
  uint64_t rows_ = 0;
  std::vector<uint32_t> sizes_;
  std::vector<Cell> cells_;
  std::string text_;
};

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

void describe(const arrow::Field& field, bool int96) {
  std::optional<ValueType> type = value_type(*field.type());
  if (!type) throw Refusal{Tag::unsupported, "the column " + field.ToString()};
  const bool plain_int96 = int96 && type->kind != Kind::json;
  if (plain_int96) type->fraction_digits = 9;
  const ColumnHead head{*type, static_cast<uint32_t>(field.name().size()),
                        field.nullable() ? 0U : 1U};
  send(Tag::column,
       {bytes_of(&head), field.name(), plain_int96 ? "int96" : field.type()->ToString()});
}

void stream_file(uint64_t max_row_bytes) {
  const auto file = take(arrow::io::ReadableFile::Open(STDIN_FILENO));
  Reading reading(file, arrow::TimeUnit::SECOND);
  const parquet::FileMetaData& metadata = reading.metadata();
  std::vector<int> all_leaves;
  std::vector<int> int96_leaves;
  std::vector<size_t> int96_columns;
  for (size_t column = 0; column < reading.columns().size(); ++column) {
    std::vector<int> leaves;
    add_leaves(reading.columns()[column], leaves);
    const bool int96 = std::ranges::any_of(leaves, [&](int leaf) {
      return metadata.schema()->Column(leaf)->physical_type() == parquet::Type::INT96;
    });
    describe(*reading.columns()[column].field, int96);
    all_leaves.insert(all_leaves.end(), leaves.begin(), leaves.end());
    if (!int96) continue;
    int96_leaves.insert(int96_leaves.end(), leaves.begin(), leaves.end());
    int96_columns.push_back(column);
  }
  send(Tag::begin);

  std::optional<Reading> in_nanos;
  if (!int96_columns.empty()) in_nanos.emplace(file, arrow::TimeUnit::NANO);
  RowWriter writer(metadata.num_rows(), max_row_bytes);
  for (int group = 0; group < metadata.num_row_groups(); ++group) {
    reading.start(group, all_leaves);
    if (in_nanos) in_nanos->start(group, int96_leaves);
    while (const auto batch = reading.next()) {
      std::vector<Values> columns;
      for (const auto& array : batch->columns()) columns.push_back({array.get()});
      const auto finer = in_nanos ? in_nanos->next() : nullptr;
      if (in_nanos && (!finer || finer->num_rows() != batch->num_rows())) {
        throw Refusal{Tag::malformed, "its columns have different numbers of rows"};
      }
      for (size_t i = 0; i < int96_columns.size(); ++i)
        columns.at(int96_columns[i]).in_nanos = finer->columns().at(i).get();
      for (int64_t row = 0; row < batch->num_rows(); ++row) writer.write(columns, row);
    }
  }
  writer.end();
}

}  // namespace
}  // namespace waybill::parquet_stream

int main(int argc, char** argv) {
  using namespace waybill::parquet_stream;
  if (argc != 3 || argv[1] != std::to_string(kVersion)) {
    std::fputs("waybill-parquet is run by the waybilld of its own release.\n", stderr);
    return 2;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    stream_file(std::stoull(argv[2]));
  } catch (const Refusal& refusal) {
    send(refusal.tag, {refusal.message});
  } catch (const std::exception& error) {
    send(Tag::malformed, {error.what()});
  }
  return 0;
}
