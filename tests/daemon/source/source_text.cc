#include "tests/daemon/source/source_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/error/error.h"
#include "daemon/source/row_origin.h"

namespace waybill::test {
namespace {

class SlicedText final : public ByteStream {
 public:
  SlicedText(std::string text, size_t read_bytes)
      : text_(std::move(text)), read_bytes_(read_bytes) {}

  size_t read(std::span<char> into) override {
    const size_t count = text_.copy(into.data(), std::min(into.size(), read_bytes_), at_);
    at_ += count;
    return count;
  }
  bool stalled() override { return false; }

 private:
  std::string text_;
  size_t read_bytes_;
  size_t at_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> stream_of(std::string text, size_t read_bytes) {
  return std::make_unique<SlicedText>(std::move(text), read_bytes);
}

SourceText read_source(const std::function<std::unique_ptr<RowSource>()>& open) {
  SourceText text;
  std::vector<std::vector<std::string>> values;
  try {
    const std::unique_ptr<RowSource> source = open();
    text.heading = source->heading();
    for (auto rows = source->next(); !rows.empty(); rows = source->next()) {
      text.heading = source->heading();
      for (const Row& row : rows) {
        values.emplace_back();
        for (const Cell cell : std::span(row.cells, text.heading.headers.size())) {
          values.back().emplace_back(cell.null() ? "~" : row.value(cell));
        }
        text.lines.push_back(row.line);
        text.files.push_back(row.file);
        if (!flawed(row)) continue;
        text.flaws.push_back(fmt::format("{}: {}", row.origin->text, row.origin->flaw));
      }
    }
    text.remarks = source->remarks();
  } catch (const Error& error) {
    text.error = error.failure().code + ": " + error.failure().message;
  }
  for (std::vector<std::string>& row : values) {
    row.resize(text.heading.headers.size(), "~");
    text.rows.push_back(fmt::format("{}", fmt::join(row, "|")));
  }
  return text;
}

}  // namespace waybill::test
