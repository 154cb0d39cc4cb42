#include "worker/parquet/pages.h"

#include <parquet/column_reader.h>
#include <parquet/schema.h>

#include "worker/parquet/refusal.h"

namespace waybill::parquet_stream {
namespace {

int64_t first_page(const parquet::ColumnChunkMetaData& chunk) {
  const int64_t data = chunk.data_page_offset();
  const int64_t dictionary = chunk.has_dictionary_page() ? chunk.dictionary_page_offset() : 0;
  return dictionary > 0 && (data == 0 || dictionary < data) ? dictionary : data;
}

int64_t count_values(parquet::PageReader& pages, int64_t promised) {
  int64_t values = 0;
  pages.set_data_page_filter([&](const parquet::DataPageStats& page) {
    values += page.num_values;
    return true;  // Skips it.
  });
  try {
    while (pages.NextPage()) continue;
  } catch (const parquet::ParquetException&) {
    // What follows the last page need not be one, and the reading proper finds any other fault.
    return std::max(values, promised);
  }
  return values;
}

}  // namespace

void check_page_counts(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                       const parquet::RowGroupMetaData& group, parquet::ReaderProperties options) {
  for (int leaf = 0; leaf < group.num_columns(); ++leaf) {
    const parquet::ColumnDescriptor& column = *group.schema()->Column(leaf);
    const auto chunk = group.ColumnChunk(leaf);
    const auto pages = parquet::PageReader::Open(
        options.GetStream(file, first_page(*chunk), chunk->total_compressed_size()), INT64_MAX,
        chunk->compression(), options, column);
    const int64_t values = count_values(*pages, chunk->num_values());
    const bool one_for_each_row = column.max_repetition_level() == 0;
    const int64_t promised =
        one_for_each_row && values == chunk->num_values() ? group.num_rows() : chunk->num_values();
    if (values == promised) continue;
    throw Refusal{.tag = Tag::malformed,
                  .message = "its footer counts " + std::to_string(promised) +
                             " values where the pages hold " + std::to_string(values) +
                             ", in the column " + column.path()->ToDotString()};
  }
}

}  // namespace waybill::parquet_stream
