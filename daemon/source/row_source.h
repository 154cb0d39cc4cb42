#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/model/input.h"
#include "common/rows/row.h"

namespace waybill {

// What a source knows before its first row.
struct SourceHeading {
  std::vector<std::string> headers;
  bool positional = false;  // The headers are made up, since the source has none.
  bool comma_separated = false;
  std::vector<Guess> guesses;
  // Empty, or one for each header if the source has a catalog. A column that is `declared` is not
  // inferred. Its values are still text, in a spelling that loses nothing: true and false; numbers
  // with a point, or NaN, Infinity and -Infinity; ISO 8601, with an offset if zoned; \x and
  // hexadecimal digits.
  std::vector<SourceColumn> catalog;
};

// What a source has passed over so far.
struct SourceRemarks {
  uint64_t skipped_lines = 0;
  std::vector<std::string> warnings;
  std::string bookmark;  // With --incremental, once it has ended: where the next load begins.
};

// Rows from anywhere. A source is read once, on one thread.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual const SourceHeading& heading() const = 0;

  // The next rows, each with one cell for each header and in valid UTF-8; none only at the true
  // end. They live until the next call, which may reuse their memory. A fault in the input is
  // thrown once the rows before it have been returned. How the input was split into reads changes
  // no row. With --rejects, a fault of one row alone is not thrown: see row_origin.h.
  virtual std::span<const Row> next() = 0;

  // True if `next` would have to wait for a slow producer.
  virtual bool stalled() = 0;

  virtual SourceRemarks remarks() const = 0;
};

}  // namespace waybill
