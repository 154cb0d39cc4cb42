#include "daemon/source/hashed_stream.h"

#include <utility>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

namespace waybill {
namespace {

class HashedStream final : public ByteStream {
 public:
  HashedStream(std::unique_ptr<ByteStream> bytes, std::function<void(const Hasher&)> ended)
      : bytes_(std::move(bytes)), ended_(std::move(ended)) {}

  size_t read(std::span<char> into) override {
    const size_t got = bytes_->read(into);
    hasher_.add(into.data(), got);
    if (got == 0) ended_(hasher_);
    return got;
  }

  bool stalled() override { return bytes_->stalled(); }

 private:
  std::unique_ptr<ByteStream> bytes_;
  std::function<void(const Hasher&)> ended_;
  Hasher hasher_;
};

}  // namespace

struct Hasher::State {
  XXH3_state_t xxh3{};
};

Hasher::Hasher() : state_(std::make_unique<State>()) { XXH3_128bits_reset(&state_->xxh3); }

Hasher::~Hasher() = default;

void Hasher::add(const char* bytes, size_t size) {
  XXH3_128bits_update(&state_->xxh3, bytes, size);
  size_ += size;
}

Hash Hasher::hash() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->xxh3);
  return {.high = hash.high64, .low = hash.low64};
}

std::unique_ptr<ByteStream> hashing(std::unique_ptr<ByteStream> bytes,
                                    std::function<void(const Hasher&)> ended) {
  return std::make_unique<HashedStream>(std::move(bytes), std::move(ended));
}

}  // namespace waybill
