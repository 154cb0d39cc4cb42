#include "worker/postgres/json_text.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "common/text/printable.h"
#include "common/text/utf8.h"
#include "worker/postgres/flaw.h"

namespace waybill::postgres {
namespace {

constexpr std::string_view kJsonEscapes = "\"\\/bfnrt";
constexpr std::string_view kJsonEscaped = "\"\\/\b\f\n\r\t";
constexpr size_t kUnitEscapeBytes = 6;  // \u20AC

[[noreturn]] void refuse_json(std::string_view rest) {
  throw Flaw(rest.empty() ? "is not valid JSON: it ends too early"
                          : fmt::format("is not valid JSON from {} on", quote(rest)));
}

// The UTF-16 unit whose escape starts the text.
std::optional<char32_t> escaped_unit(std::string_view text) {
  if (text.size() < kUnitEscapeBytes || !text.starts_with("\\u")) return std::nullopt;
  uint16_t unit = 0;
  const char* end = text.data() + kUnitEscapeBytes;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
  return unit;
}

void take_json_string(TextCursor& cursor, const Charset* jsonb) {
  const std::string_view text = cursor.rest();
  if (!text.starts_with('"')) refuse_json(text);
  bool has_units = false;
  size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (static_cast<unsigned char>(text[at]) < ' ') refuse_json(text.substr(at));
    if (text[at] != '\\') continue;
    if (escaped_unit(text.substr(at))) {
      has_units = true;
    } else if (at + 1 == text.size() || kJsonEscapes.find(text[at + 1]) == std::string_view::npos) {
      refuse_json(text.substr(at));
    }
    ++at;
  }
  if (at == text.size()) refuse_json("");
  if (has_units && jsonb != nullptr) jsonb->check(unescape_json(text.substr(0, at + 1)));
  cursor = TextCursor(text.substr(at + 1));
}

void take_json_scalar(TextCursor& cursor, const Charset* jsonb) {
  const std::string_view text = cursor.rest();
  if (text.starts_with('"')) return take_json_string(cursor, jsonb);
  for (const std::string_view word : {"true", "false", "null"}) {
    if (text.starts_with(word) && cursor.take_word(word)) return;
  }
  const auto take_digits = [&] {
    if (cursor.take_digits().empty()) refuse_json(text);
  };
  cursor.take('-');
  if (!cursor.take('0')) take_digits();
  if (cursor.take('.')) take_digits();
  if (!cursor.take_word("e")) return;
  if (!cursor.take('+')) cursor.take('-');
  take_digits();
}

// Takes `mark`, if it is next after any space.
bool take_json_mark(TextCursor& cursor, char mark) {
  skip_space(cursor);
  return cursor.take(mark);
}

}  // namespace

std::string_view take_json(TextCursor& cursor, const Charset* jsonb) {
  skip_space(cursor);
  const std::string_view start = cursor.rest();
  std::string open;  // What will close each array and object.
  do {
    if (open.ends_with('}')) {
      skip_space(cursor);
      take_json_string(cursor, jsonb);
      if (!take_json_mark(cursor, ':')) refuse_json(cursor.rest());
    }
    if (const bool list = take_json_mark(cursor, '['); list || cursor.take('{')) {
      const char close = list ? ']' : '}';
      if (!take_json_mark(cursor, close)) {
        open += close;
        continue;
      }
    } else {
      take_json_scalar(cursor, jsonb);
    }
    while (!open.empty() && take_json_mark(cursor, open.back())) open.pop_back();
    if (!open.empty() && !cursor.take(',')) refuse_json(cursor.rest());
  } while (!open.empty());
  const std::string_view value = start.substr(0, start.size() - cursor.rest().size());
  skip_space(cursor);
  return value;
}

void skip_space(TextCursor& cursor) {
  while (cursor.take(' ') || cursor.take('\n') || cursor.take('\t') || cursor.take('\r')) {
  }
}

std::string unescape_json(std::string_view quoted) {
  constexpr char32_t kHigh = 0xD800;
  constexpr char32_t kLow = 0xDC00;
  constexpr char32_t kHalves = 0x400;
  std::string text;
  for (size_t at = 1; at + 1 < quoted.size();) {
    const std::optional<char32_t> unit = escaped_unit(quoted.substr(at));
    if (!unit) {
      text += quoted[at] == '\\' ? kJsonEscaped[kJsonEscapes.find(quoted[++at])] : quoted[at];
      ++at;
      continue;
    }
    const std::string_view escape = quoted.substr(at, kUnitEscapeBytes);
    at += kUnitEscapeBytes;
    char32_t code = *unit;
    const char32_t next = escaped_unit(quoted.substr(at)).value_or(0);
    if (code - kHigh < kHalves && next - kLow < kHalves) {
      code = 0x1'0000 + ((code - kHigh) * kHalves) + (next - kLow);
      at += kUnitEscapeBytes;
    } else if (code == 0 || code - kHigh < 2 * kHalves) {
      throw Flaw(fmt::format(
          "holds {}, which is no character that PostgreSQL can store (a column of json or text "
          "keeps the escape as it is written)",
          escape));
    }
    append_character(code, text);
  }
  return text;
}

}  // namespace waybill::postgres
