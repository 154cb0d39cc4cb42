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
                          block.cells.data() + block.cells.size(), row.size, row.line});
    block.text.insert(block.text.end(), row.text, row.text + row.size);
    block.cells.insert(block.cells.end(), row.cells, row.cells + columns);
  }
  bytes_kept_ += text_bytes + (rows.size() * (sizeof(Row) + (columns * sizeof(Cell))));
  return block.rows;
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
