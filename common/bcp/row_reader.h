#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/bcp/field.h"

namespace waybill::bcp {

// Reads a native file a row at a time. Its memory follows the bytes that have come, never a prefix,
// and stays within twice `max_row_bytes` or 256 KiB.
class RowReader {
 public:
  // Stores some bytes and returns how many; 0 only at the end.
  using Read = std::function<size_t(std::span<char>)>;

  RowReader(std::vector<Field> fields, Read read, uint64_t max_row_bytes);

  // Moves to the next row if all of it has been read, and never waits. Throws FieldError, also for
  // a file that has ended inside the row, or RowTooLong.
  bool take_row();
  // Reads more, which outdates the values. False once there is no more.
  bool fill();
  // The two together. False at the end.
  bool next();

  // What has been read and not taken, and a way to pass over some of it.
  std::string_view unread() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void skip(size_t bytes);

  const RowCutter& cutter() const { return cutter_; }
  std::string_view row() const { return row_; }
  bool ended() const { return ended_; }
  // Of the row that was taken or refused last: its number from 1, and where it starts.
  uint64_t row_number() const { return row_number_; }
  uint64_t row_offset() const { return row_offset_; }

  // A row takes more than `max_row_bytes` by the end of the field.
  class RowTooLong : public FieldError {
   public:
    using FieldError::FieldError;
  };

 private:
  RowCutter cutter_;
  Read read_;
  uint64_t max_row_bytes_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool ended_ = false;
  std::string_view row_;
  uint64_t rows_ = 0;
  uint64_t offset_ = 0;  // Of what is unread.
  uint64_t row_number_ = 0;
  uint64_t row_offset_ = 0;
};

}  // namespace waybill::bcp
