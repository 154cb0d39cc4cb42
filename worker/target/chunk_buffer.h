#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>

namespace waybill {

// Bytes of a chunk, reused from one to the next. They start on a block boundary, for direct I/O.
class ChunkBuffer {
 public:
  static constexpr size_t kBlock = 4096;

  // Where the next byte goes, with room for `most` of them. Earlier pointers may no longer hold.
  char* room(size_t most) {
    if (size_ + most > capacity_) grow(size_ + most);
    return data_.get() + size_;
  }
  void filled_to(const char* end) { size_ = end - data_.get(); }
  void clear() { size_ = 0; }
  std::string_view bytes() const { return {data_.get(), size_}; }

 private:
  struct Free {
    void operator()(char* data) const { ::operator delete(data, std::align_val_t{kBlock}); }
  };

  void grow(size_t needed) {
    capacity_ = std::max(needed, capacity_ + (capacity_ / 2));
    std::unique_ptr<char, Free> larger(
        static_cast<char*>(::operator new(capacity_, std::align_val_t{kBlock})));
    if (size_ > 0) std::memcpy(larger.get(), data_.get(), size_);
    data_ = std::move(larger);
  }

  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace waybill
