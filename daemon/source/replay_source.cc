#include "daemon/source/replay_source.h"

namespace waybill {

std::span<const Row> ReplaySource::peek() {
  const std::span<const Row> rows = source_->next();
  ended_ = rows.empty();
  if (ended_) return {};

  const size_t columns = heading().headers.size();
  size_t text_bytes = 0;
  for (const Row& row : rows) text_bytes += row.size;
  Block& block = kept_.emplace_back();
  block.text.reserve(text_bytes);
  block.cells.reserve(rows.size() * columns);
  block.rows.reserve(rows.size());
  for (const Row& row : rows) {
    block.rows.push_back({block.text.data() + block.text.size(),
                          block.cells.data() + block.cells.size(), row.size, row.line, row.file,
                          row.origin});
    block.text.insert(block.text.end(), row.text, row.text + row.size);
    block.cells.insert(block.cells.end(), row.cells, row.cells + columns);
  }
  if (rows.front().origin != nullptr) keep_origins(block);
  bytes_kept_ += text_bytes + (rows.size() * (sizeof(Row) + (columns * sizeof(Cell))));
  return block.rows;
}

void ReplaySource::keep_origins(Block& block) {
  size_t bytes = 0;
  for (const Row& row : block.rows) bytes += row.origin->text.size() + row.origin->flaw.size();
  bytes_kept_ += bytes + (block.rows.size() * sizeof(RowOrigin));
  block.origin_text.reserve(bytes);
  block.origins.reserve(block.rows.size());
  const auto keep = [&](std::string_view text) {
    const char* const at = block.origin_text.data() + block.origin_text.size();
    block.origin_text.insert(block.origin_text.end(), text.begin(), text.end());
    return std::string_view(at, text.size());
  };
  for (Row& row : block.rows) {
    const RowOrigin& origin = *row.origin;
    block.origins.push_back({keep(origin.text), keep(origin.flaw), origin.layout});
    row.origin = &block.origins.back();
  }
}

std::span<const Row> ReplaySource::next() {
  if (kept_.empty()) {
    given_ = {};
    return ended_ ? std::span<const Row>() : source_->next();
  }
  given_ = std::move(kept_.front());
  kept_.pop_front();
  return given_.rows;
}

}  // namespace waybill
