#include "common/text/printable.h"

#include <fmt/core.h>

#include <cstdint>

#include "common/text/utf8.h"

namespace waybill {
namespace {

constexpr size_t kMaxQuotedBytes = 80;

// Controls beyond ASCII, line and paragraph separators, direction marks and the byte-order mark.
bool steers(char32_t code) {
  return (code >= 0x80 && code <= 0x9F) || code == 0x061C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069) || code == 0xFEFF;
}

std::string escape_byte(char byte) {
  switch (byte) {
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::optional<Character> character = first_character(text);
    if (!character || character->code < 0x20 || character->code == 0x7F) {
      out += escape_byte(text.front());
    } else if (steers(character->code)) {
      out += fmt::format("\\u{:04x}", static_cast<uint32_t>(character->code));
    } else {
      out += text.substr(0, character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return out;
}

std::string quote(std::string_view text) {
  const std::string_view shown = shorten(text, kMaxQuotedBytes);
  return fmt::format("\"{}{}\"", printable(shown), shown.size() < text.size() ? "..." : "");
}

}  // namespace waybill
