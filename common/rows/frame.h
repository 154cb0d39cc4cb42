#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "common/rows/row.h"

// A frame's bytes, in shared memory, are its rows one after another. Each is
//
//   FramedRow | a Cell for each column of the plan | the text | zeros up to a multiple of 8
//
// Equal rows give equal bytes, so a frame's hash tells whether a file still reads as it did. An
// empty cell of a column that is not text has been made NULL.
namespace waybill {

struct FramedRow {
  uint64_t line;
  uint32_t size;
  uint32_t file;
};

inline size_t framed_bytes(size_t columns, size_t text_bytes) {
  return sizeof(FramedRow) + (columns * sizeof(Cell)) + ((text_bytes + 7) & ~size_t{7});
}

class FrameReader {
 public:
  FrameReader(std::string_view frame, size_t columns)
      : at_(frame.begin()), end_(frame.end()), columns_(columns) {}

  bool done() const { return at_ >= end_; }

  Row next() {
    FramedRow head;
    std::memcpy(&head, at_, sizeof head);
    const char* cells = at_ + sizeof head;
    at_ += framed_bytes(columns_, head.size);
    return {cells + (columns_ * sizeof(Cell)), reinterpret_cast<const Cell*>(cells), head.size,
            head.line, head.file};
  }

 private:
  const char* at_;
  const char* end_;
  size_t columns_;
};

}  // namespace waybill
