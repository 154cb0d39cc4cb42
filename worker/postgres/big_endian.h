#pragma once

#include <endian.h>

#include <cstdint>
#include <cstring>

namespace waybill::postgres {

// Writes the low bytes of `value` that `Word` has, in network order. Returns their end.
template <typename Word, typename Value>
char* put(char* out, Value value) {
  auto word = static_cast<Word>(value);
  if constexpr (sizeof word == 2) word = htobe16(word);
  if constexpr (sizeof word == 4) word = htobe32(word);
  if constexpr (sizeof word == 8) word = htobe64(word);
  std::memcpy(out, &word, sizeof word);
  return out + sizeof word;
}

// The same as a field of binary COPY, after its length.
template <typename Word, typename Value>
char* put_field(char* out, Value value) {
  return put<Word>(put<uint32_t>(out, sizeof(Word)), value);
}

}  // namespace waybill::postgres
