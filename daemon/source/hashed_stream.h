#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "common/digest/digest.h"
#include "daemon/source/byte_stream.h"

namespace waybill {

// Hashes what is added to it, as `hash_bytes` would all at once.
class Hasher {
 public:
  Hasher();
  Hasher(Hasher&&) = delete;
  ~Hasher();

  void add(const char* bytes, size_t size);
  uint64_t size() const { return size_; }
  Hash hash() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
  uint64_t size_ = 0;
};

// Gives out `bytes`, and calls `ended` at their end.
std::unique_ptr<ByteStream> hashing(std::unique_ptr<ByteStream> bytes,
                                    std::function<void(const Hasher&)> ended);

}  // namespace waybill
