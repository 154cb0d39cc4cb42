#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/source/byte_stream.h"

namespace waybill {

// Lets the first bytes of a stream be looked at before it is read. It waits for no more of them
// than the answer needs.
class PeekStream final : public ByteStream {
 public:
  explicit PeekStream(std::unique_ptr<ByteStream> bytes) : bytes_(std::move(bytes)) {}

  // Nothing if the stream ends before that byte.
  std::optional<char> byte_at(size_t offset);
  bool starts_with(std::string_view start);

  size_t read(std::span<char> into) override;
  bool stalled() override { return head_.empty() && !ended_ && bytes_->stalled(); }

 private:
  std::unique_ptr<ByteStream> bytes_;
  std::string head_;
  bool ended_ = false;
};

}  // namespace waybill
