#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "common/model/input.h"
#include "common/rows/row.h"

// What a rejected row is set aside with. If `keeps_origins`, a source of text points every row's
// `origin` at one of these, which lives as long as the row. A typed source's cells say it all: it
// gives none, or to every row of a `next` one with no text and no layout, so that some can have a
// flaw. Whoever makes a row out of another passes the origin on.
namespace waybill {

// What it takes to read a file's rows again, apart from that file. Its rows all share one.
struct TextLayout {
  std::string delimiter;  // Empty for JSON.
  std::string header;     // The header row as it was written, if there is one.
};

struct RowOrigin {
  // The row as it was written, with its quotes and escapes and without its last line break. It has
  // been decoded to UTF-8.
  std::string_view text;
  // Why the row could not be read into cells, which are then all NULL: a wrong count of fields, or
  // a line that is no JSON object. It names no file or line. Empty for any other row. A fault that
  // leaves in doubt where the next row starts, or that is the whole file's, is thrown as ever.
  std::string_view flaw;
  std::shared_ptr<const TextLayout> layout;
};

inline bool keeps_origins(const InputOptions& options) { return !options.rejects.empty(); }

inline bool flawed(const Row& row) { return row.origin != nullptr && !row.origin->flaw.empty(); }

}  // namespace waybill
