#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/rows/frame.h"

namespace waybill::postgres {

using TextRow = std::vector<std::optional<std::string>>;

// A frame of these rows, the first of which is on line 2.
inline std::string frame_of(const std::vector<TextRow>& rows) {
  std::string frame;
  uint64_t line = 1;
  for (const TextRow& row : rows) {
    std::string text;
    std::vector<Cell> cells;
    for (const auto& value : row) {
      cells.push_back(
          value ? Cell{static_cast<uint32_t>(text.size()), static_cast<uint32_t>(value->size())}
                : Cell{});
      text += value.value_or("");
    }
    const FramedRow head{.line = ++line, .size = static_cast<uint32_t>(text.size())};
    const size_t end = frame.size() + framed_bytes(cells.size(), text.size());
    frame.append(reinterpret_cast<const char*>(&head), sizeof head);
    frame.append(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(Cell));
    frame.append(text).resize(end);
  }
  return frame;
}

}  // namespace waybill::postgres
