#pragma once

#include <cstddef>
#include <span>

namespace waybill {

// The bytes of a file or a pipe, read once.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Waits for at least one byte and returns how many it stored; 0 only at the true end. Throws if
  // the stream failed or its job was stopped.
  virtual size_t read(std::span<char> into) = 0;

  // True if the producer is taking its time, so that `read` would have to wait.
  virtual bool stalled() = 0;
};

}  // namespace waybill
