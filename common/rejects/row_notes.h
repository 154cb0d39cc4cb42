#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// What the daemon and an encoder tell each other about rows that may be set aside.
namespace waybill {

// With --rejects, a frame's rows are followed by one of these for each, in the same order. Each is
// followed by the row's text, if that is not elsewhere, and then by its flaw.
struct RowNote {
  static constexpr uint32_t kRowText = UINT32_MAX;    // The framed row's text is as written.
  static constexpr uint32_t kCells = UINT32_MAX - 1;  // Its source has no text.

  uint32_t reservation = 0;  // The row's share of the frame's.
  uint32_t layout = 0;       // Among the frame's, which the daemon keeps.
  uint32_t text_bytes = 0;
  uint32_t flaw_bytes = 0;
};

// A chunk's side file is one of these for each rejected row, followed by its reason and its text.
struct RejectHead {
  uint32_t layout = 0;
  uint32_t reason_bytes = 0;
  uint32_t text_bytes = 0;
};

// A row of a typed source is set aside as CSV, with fields like this.
inline void append_quoted(std::string& text, std::string_view value) {
  text += '"';
  for (const char letter : value) text.append(letter == '"' ? 2 : 1, letter);
  text += '"';
}

template <class Head>
void append_head(std::string& bytes, const Head& head) {
  bytes.append(reinterpret_cast<const char*>(&head), sizeof head);
}

inline std::string_view take_bytes(std::string_view& bytes, size_t count) {
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(taken.size());
  return taken;
}

template <class Head>
Head take_head(std::string_view& bytes) {
  Head head;
  const std::string_view taken = take_bytes(bytes, sizeof head);
  std::memcpy(static_cast<void*>(&head), taken.data(), taken.size());
  return head;
}

}  // namespace waybill
