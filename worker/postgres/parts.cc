#include "worker/postgres/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "common/text/printable.h"
#include "worker/postgres/flaw.h"
#include "worker/postgres/json_text.h"
#include "worker/postgres/part_values.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

constexpr size_t kMaxDimensions = 6;
constexpr std::string_view kSpaces = " \t\n\r\v\f";
constexpr std::string_view kArrayExample = R"(an array such as {a,b} or ["a","b"])";
constexpr std::string_view kRangeExample = "a range such as [1,5)";

using Member = std::optional<std::string>;  // Nothing for NULL.

// The part that follows this one and its members.
const TypePart* after(const TypePart* part) {
  for (size_t left = 1; left > 0; ++part) left = left - 1 + part->members;
  return part;
}

bool holds_json(const TypePart& part) {
  return form_of(part) == Form::json || form_of(part) == Form::jsonb;
}

[[noreturn]] void refuse_syntax(std::string_view example) {
  throw Flaw(fmt::format("is not {}", example));
}

void expect(TextCursor& cursor, char mark, std::string_view example) {
  skip_space(cursor);
  if (!cursor.take(mark)) refuse_syntax(example);
  skip_space(cursor);
}

char take_byte(TextCursor& cursor, std::string_view example) {
  if (cursor.done()) refuse_syntax(example);
  const char byte = cursor.rest().front();
  cursor.take(byte);
  return byte;
}

bool is_at(const TextCursor& cursor, std::string_view marks) {
  return !cursor.done() && marks.find(cursor.rest().front()) != std::string_view::npos;
}

// A composite's field or a range's bound, up to one of `ends`.
Member take_field(TextCursor& cursor, std::string_view ends, std::string_view example) {
  if (is_at(cursor, ends)) return std::nullopt;
  std::string text;
  for (bool quoted = false; quoted || !is_at(cursor, ends);) {
    const char byte = take_byte(cursor, example);
    if (byte != '"' || (quoted && cursor.take('"'))) {
      text += byte == '\\' ? take_byte(cursor, example) : byte;
    } else {
      quoted = !quoted;
    }
  }
  return text;
}

Member take_element(TextCursor& cursor) {
  const bool quoted = cursor.take('"');
  std::string text;
  size_t kept = 0;  // Up to the last escape, beyond which spaces at the end do not count.
  while (quoted ? !cursor.take('"') : !is_at(cursor, ",{}\"")) {
    const bool escaped = cursor.take('\\');
    text += take_byte(cursor, kArrayExample);
    if (escaped) kept = text.size();
  }
  if (quoted) return text;
  text.resize(std::max(kept, text.find_last_not_of(kSpaces) + 1));
  if (text.empty()) refuse_syntax(kArrayExample);
  return kept == 0 && equal_ignoring_case(text, "null") ? Member() : text;
}

// In quotes where the server would print it so. An array escapes with a backslash, and the others
// by doubling.
void append_member(std::string_view text, std::string_view marks, std::string& out) {
  const bool in_array = marks.starts_with('{');
  if (!text.empty() && text.find_first_of(marks) == std::string_view::npos &&
      text.find_first_of(kSpaces) == std::string_view::npos &&
      !(in_array && equal_ignoring_case(text, "null"))) {
    out += text;
    return;
  }
  out += '"';
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') out += in_array ? '\\' : byte;
    out += byte;
  }
  out += '"';
}

// The [0:1]= before an array whose subscripts do not start at 1.
std::string_view take_subscripts(TextCursor& cursor) {
  const std::string_view text = cursor.rest();
  const size_t end = text.find_first_not_of("[]:+-0123456789 ");
  if (!text.starts_with('[') || end == std::string_view::npos || text[end] != '=') return "";
  cursor = TextCursor(text.substr(end + 1));
  skip_space(cursor);
  return text.substr(0, end + 1);
}

// Refuses an array that is no rectangle.
class Rectangle {
 public:
  void add_element(size_t depth) {
    if (depth_.value_or(depth) != depth) refuse();
    depth_ = depth;
  }
  void add_list(size_t depth, size_t length) {
    lengths_.resize(std::max(lengths_.size(), depth + 1));
    if (lengths_[depth].value_or(length) != length) refuse();
    lengths_[depth] = length;
  }

 private:
  [[noreturn]] static void refuse() {
    throw Flaw("has inner lists of unequal length, which an array cannot hold (jsonb can)");
  }

  std::optional<size_t> depth_;
  std::vector<std::optional<size_t>> lengths_;
};

class PartReader {
 public:
  PartReader(const Spelling& spelling, const Charset& charset)
      : spelling_(spelling), charset_(charset) {}

  PartValue read(std::string_view text, const TypePart* part) const {
    if (form_of(*part) < Form::array) return read_part_value(text, *part, spelling_, charset_);
    TextCursor cursor(text);
    skip_space(cursor);
    std::string out;
    switch (form_of(*part)) {
      case Form::array: take_array(cursor, part + 1, out); break;
      case Form::range: take_range(cursor, part + 1, out); break;
      case Form::multirange: take_multirange(cursor, part + 1, out); break;
      default: take_composite(cursor, part, out);
    }
    skip_space(cursor);
    if (!cursor.done()) throw Flaw(fmt::format("has {} after its end", quote(cursor.rest())));
    return {.text = std::move(out)};
  }

 private:
  // Returns its order.
  double append(const std::string& text, const TypePart* part, std::string_view marks,
                std::string& out) const {
    try {
      const PartValue value = read(text, part);
      append_member(value.text, marks, out);
      return value.order;
    } catch (const Flaw& flaw) {
      throw Flaw(fmt::format("holds {}, which {}", quote(text), flaw.what()));
    }
  }

  // An array of JSON takes each value as it is, and any other takes what a string stands for.
  Member take_json_element(TextCursor& cursor, const TypePart& element) const {
    const std::string_view value = take_json(cursor);
    if (value == "null") return std::nullopt;
    if (!value.starts_with('"') || holds_json(element)) return std::string(value);
    std::string text = unescape_json(value);
    charset_.check(text);
    return text;
  }

  void take_array(TextCursor& cursor, const TypePart* element, std::string& out) const {
    out += take_subscripts(cursor);
    Rectangle shape;
    take_list(cursor, element, out.empty() && is_at(cursor, "[") ? "[]" : "{}", 0, shape, out);
  }

  // Between JSON's brackets or the server's.
  void take_list(TextCursor& cursor, const TypePart* element, std::string_view brackets,
                 size_t depth, Rectangle& shape, std::string& out) const {
    if (depth == kMaxDimensions) throw Flaw("has more dimensions than an array can (jsonb can)");
    const bool json = brackets == "[]";
    const bool nests = !json || !(holds_json(*element) || form_of(*element) == Form::array);
    expect(cursor, brackets.front(), kArrayExample);
    out += '{';
    size_t length = 0;
    for (; !cursor.take(brackets.back()); ++length) {
      if (length > 0) {
        expect(cursor, ',', kArrayExample);
        out += ',';
      }
      if (nests && is_at(cursor, brackets.substr(0, 1))) {
        take_list(cursor, element, brackets, depth + 1, shape, out);
      } else {
        shape.add_element(depth);
        const Member text = json ? take_json_element(cursor, *element) : take_element(cursor);
        if (text) append(*text, element, "{},\"\\", out);
        if (!text) out += "NULL";
      }
      skip_space(cursor);
    }
    shape.add_list(depth, length);
    if (length == 0 && depth > 0) throw Flaw("has an empty inner list, which an array cannot hold");
    out += '}';
  }

  void take_range(TextCursor& cursor, const TypePart* bound, std::string& out) const {
    if (cursor.take_word("empty")) {
      out += "empty";
      return;
    }
    const auto take_mark = [&](std::string_view marks) {
      if (!is_at(cursor, marks)) refuse_syntax(kRangeExample);
      out += take_byte(cursor, kRangeExample);
    };
    const auto take_bound = [&] {
      const Member text = take_field(cursor, ",)]", kRangeExample);
      return text ? append(*text, bound, "()[],\"\\", out) : NAN;
    };
    take_mark("[(");
    const double lower = take_bound();
    take_mark(",");
    if (lower > take_bound()) throw Flaw("ends before it begins");
    take_mark("])");
  }

  void take_multirange(TextCursor& cursor, const TypePart* bound, std::string& out) const {
    constexpr std::string_view kExample = "a multirange such as {[1,3),[5,7)}";
    expect(cursor, '{', kExample);
    out += '{';
    for (bool first = true; !cursor.take('}'); first = false) {
      if (!first) {
        expect(cursor, ',', kExample);
        out += ',';
      }
      take_range(cursor, bound, out);
      skip_space(cursor);
    }
    out += '}';
  }

  void take_composite(TextCursor& cursor, const TypePart* part, std::string& out) const {
    const std::string example = fmt::format("a row of {} fields such as (a,b)", part->members);
    if (!cursor.take('(')) refuse_syntax(example);
    out += '(';
    const TypePart* field = part + 1;
    for (uint32_t i = 0; i < part->members; ++i, field = after(field)) {
      if (i > 0 && !cursor.take(',')) refuse_syntax(example);
      if (i > 0) out += ',';
      if (const Member text = take_field(cursor, ",)", example)) {
        append(*text, field, "(),\"\\", out);
      }
    }
    expect(cursor, ')', example);
    out += ')';
  }

  const Spelling& spelling_;
  const Charset& charset_;
};

}  // namespace

// Quotes may double a text, and again in a composite. JSON gains escapes, and a date its midnight.
SizeRule respelled_size(const Column& column) {
  constexpr uint32_t kSpareBytes = 64;
  const bool grows = std::ranges::any_of(column.parts, [](const TypePart& part) {
    const Kind kind = part.type.kind;
    return form_of(part) == Form::composite || form_of(part) == Form::time_with_zone ||
           holds_json(part) || (kind >= Kind::date && kind <= Kind::timestamp_tz);
  });
  return {.null = kLengthBytes, .fixed = kLengthBytes + kSpareBytes, .unit = grows ? 4U : 2U};
}

std::string read_parts(std::string_view text, const Column& column, const Charset& charset) {
  return PartReader(column.rule.spelling, charset).read(text, column.parts.data()).text;
}

}  // namespace waybill::postgres
