#pragma once

#include <parquet/metadata.h>
#include <parquet/properties.h>

namespace waybill::parquet_stream {

// Arrow stops at the count of values that the footer gives a column, whatever pages follow. This
// reads the head of every page of a row group, and throws `malformed` unless they agree with it.
void check_page_counts(const std::shared_ptr<arrow::io::RandomAccessFile>& file,
                       const parquet::RowGroupMetaData& group, parquet::ReaderProperties options);

}  // namespace waybill::parquet_stream
