#include "common/text/utf8.h"

#include <boost/nowide/utf/utf.hpp>
#include <iterator>

namespace waybill {

namespace utf = boost::nowide::utf;

std::optional<Character> first_character(std::string_view text) {
  const char* end = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(end, end + text.size());
  if (code == utf::illegal || code == utf::incomplete) return std::nullopt;
  return Character{.code = code, .bytes = static_cast<size_t>(end - text.data())};
}

void append_character(char32_t code, std::string& out) {
  utf::utf_traits<char>::encode(code, std::back_inserter(out));
}

std::string_view shorten(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  size_t size = max_bytes;
  while (size > 0 && max_bytes - size < 3 && continues_character(text[size])) --size;
  return text.substr(0, size);
}

}  // namespace waybill
