#include "daemon/source/peek_stream.h"

#include <array>

namespace waybill {

std::optional<char> PeekStream::byte_at(size_t offset) {
  while (head_.size() <= offset && !ended_) {
    std::array<char, 4096> more;
    const size_t got = bytes_->read(more);
    head_.append(more.data(), got);
    ended_ = got == 0;
  }
  return offset < head_.size() ? std::optional(head_[offset]) : std::nullopt;
}

bool PeekStream::starts_with(std::string_view start) {
  for (size_t at = 0; at < start.size(); ++at) {
    if (byte_at(at) != start[at]) return false;
  }
  return true;
}

size_t PeekStream::read(std::span<char> into) {
  if (head_.empty()) return ended_ ? 0 : bytes_->read(into);
  const size_t count = head_.copy(into.data(), into.size());
  head_.erase(0, count);
  return count;
}

}  // namespace waybill
