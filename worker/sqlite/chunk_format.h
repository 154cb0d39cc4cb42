#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// A chunk is its rows one after another. Each is
//
//   u32 stride | a tagged value for each column | zeros up to the stride
//
// and a tagged value is one of
//
//   0 (NULL) | 1, i64 | 2, f64 | 3, u32 length, UTF-8 | 4, u32 length, bytes
//
// with numbers in little-endian order. The stride is what the plan's size rules give, so no value
// is converted to be sized. A row's canonical bytes are its tagged values as SQLite stores them.
namespace waybill::sqlite {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

enum class Tag : uint8_t { null, integer, real, text, blob };

inline constexpr uint32_t kStrideBytes = 4;
inline constexpr uint32_t kNullBytes = 1;
inline constexpr uint32_t kNumberBytes = 9;
inline constexpr uint32_t kStringHeadBytes = 5;

template <class T>
T load(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Each of these returns the end of what it wrote.

inline char* put_null(char* out) {
  *out = static_cast<char>(Tag::null);
  return out + kNullBytes;
}

template <class T>
char* put_tagged(char* out, Tag tag, T value) {
  *out = static_cast<char>(tag);
  std::memcpy(out + 1, &value, sizeof value);
  return out + 1 + sizeof value;
}

inline char* put_integer(char* out, int64_t value) { return put_tagged(out, Tag::integer, value); }
inline char* put_real(char* out, double value) { return put_tagged(out, Tag::real, value); }

inline char* put_string(char* out, Tag tag, std::string_view bytes) {
  out = put_tagged(out, tag, static_cast<uint32_t>(bytes.size()));
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

// For text that has been written in place, from `out + kStringHeadBytes` to `end`.
inline char* close_text(char* out, char* end) {
  put_tagged(out, Tag::text, static_cast<uint32_t>(end - out - kStringHeadBytes));
  return end;
}

inline size_t value_bytes(const char* value) {
  switch (static_cast<Tag>(*value)) {
    case Tag::null: return kNullBytes;
    case Tag::integer:
    case Tag::real: return kNumberBytes;
    default: return kStringHeadBytes + size_t{load<uint32_t>(value + 1)};
  }
}

}  // namespace waybill::sqlite
