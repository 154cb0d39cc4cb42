#include "common/bcp/row_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace waybill::bcp {
namespace {

constexpr size_t kFirstBufferBytes = size_t{256} * 1024;

}  // namespace

RowReader::RowReader(std::vector<Field> fields, Read read, uint64_t max_row_bytes)
    : cutter_(std::move(fields)), read_(std::move(read)), max_row_bytes_(max_row_bytes) {}

bool RowReader::take_row() {
  const std::string_view bytes = unread();
  if (bytes.empty()) return false;
  row_number_ = rows_ + 1;
  row_offset_ = offset_;
  // Cutting no further than the limit makes the outcome the same however much has been read.
  const size_t size = cutter_.cut(bytes.substr(0, max_row_bytes_));
  if (size != 0) {
    row_ = bytes.substr(0, size);
    skip(size);
    ++rows_;
    return true;
  }
  const auto [field, offset, row_bytes] = cutter_.shortfall();
  if (row_bytes > max_row_bytes_) {
    throw RowTooLong(field, offset, fmt::format("makes the row at least {} bytes long", row_bytes));
  }
  if (ended_) throw FieldError(field, offset, "is cut off by the end of the file");
  return false;
}

bool RowReader::fill() {
  if (ended_) return false;
  if (end_ == buffer_.size()) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    buffer_.resize(std::max({buffer_.size(), 2 * end_, kFirstBufferBytes}));
  }
  const size_t got = read_(std::span(buffer_).subspan(end_));
  end_ += got;
  ended_ = got == 0;
  return !ended_;
}

bool RowReader::next() {
  while (!take_row()) {
    if (!fill() && unread().empty()) return false;
  }
  return true;
}

void RowReader::skip(size_t bytes) {
  begin_ += bytes;
  offset_ += bytes;
}

}  // namespace waybill::bcp
