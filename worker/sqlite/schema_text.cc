#include "worker/sqlite/schema_text.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

#include "common/error/error.h"
#include "common/text/ascii.h"

namespace waybill::sqlite {
namespace {

struct Token {
  std::string text;  // Without its quotes.
  bool quoted = false;
  int depth = 0;  // Of parentheses, which themselves count as inside.
  size_t begin = 0;
  size_t end = 0;

  bool is(std::string_view word) const { return !quoted && same_name(text, word); }
  bool is_any(std::initializer_list<std::string_view> words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return is(word); });
  }
};
using Tokens = std::vector<Token>;

bool in_word(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x80 || byte == '_' || byte == '$' || is_digit(letter) ||
         ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

size_t after(std::string_view sql, std::string_view mark, size_t from) {
  const size_t found = sql.find(mark, from);
  return found == std::string_view::npos ? sql.size() : found + mark.size();
}

Token read_token(std::string_view sql, size_t at) {
  Token token{.begin = at, .end = at + 1};
  const char first = sql[at];
  token.quoted = std::string_view("'\"`[").find(first) != std::string_view::npos;
  if (!token.quoted) {
    while (in_word(first) && token.end < sql.size() && in_word(sql[token.end])) ++token.end;
    token.text = sql.substr(at, token.end - at);
    return token;
  }
  const char close = first == '[' ? ']' : first;
  while (token.end < sql.size()) {
    const char letter = sql[token.end++];
    if (letter == close) {
      if (first == '[' || token.end == sql.size() || sql[token.end] != close) break;
      ++token.end;
    }
    token.text += letter;
  }
  return token;
}

Tokens tokenize(std::string_view sql) {
  Tokens tokens;
  int depth = 0;
  for (size_t at = 0; at < sql.size();) {
    if (static_cast<unsigned char>(sql[at]) <= ' ') {
      ++at;
    } else if (sql.substr(at, 2) == "--") {
      at = after(sql, "\n", at);
    } else if (sql.substr(at, 2) == "/*") {
      at = after(sql, "*/", at + 2);
    } else {
      Token& token = tokens.emplace_back(read_token(sql, at));
      if (token.is("(")) ++depth;
      token.depth = depth;
      if (token.is(")")) --depth;
      at = token.end;
    }
  }
  return tokens;
}

// The columns and the table's own constraints.
std::vector<Tokens> definitions(std::string_view create_table) {
  std::vector<Tokens> all;
  for (Token& token : tokenize(create_table)) {
    if (token.depth == 1 && token.is_any({"(", ","})) {
      all.emplace_back();
    } else if (token.depth > 1 || (token.depth == 1 && !token.is(")"))) {
      all.back().push_back(std::move(token));
    }
  }
  std::erase_if(all, [](const Tokens& tokens) { return tokens.empty(); });
  return all;
}

bool defines_column(const Tokens& definition) {
  return !definition.front().is_any({"CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"});
}

std::optional<ConstraintKind> kind_of(const Token& token) {
  if (token.is("PRIMARY")) return ConstraintKind::primary;
  if (token.is("UNIQUE")) return ConstraintKind::unique;
  if (token.is_any({"FOREIGN", "REFERENCES"})) return ConstraintKind::foreign;
  return {};
}

// The columns in the first parentheses after `at`.
Names listed_columns(const Tokens& tokens, size_t at) {
  Names columns;
  for (; at + 1 < tokens.size() && !(tokens[at].depth == 2 && tokens[at].is(")")); ++at) {
    if (tokens[at].depth == 2 && tokens[at].is_any({"(", ","})) {
      columns.push_back(tokens[at + 1].text);
    }
  }
  return columns;
}

bool has_phrase(std::string_view sql, std::initializer_list<std::string_view> words) {
  const Tokens tokens = tokenize(sql);
  return !std::ranges::search(tokens, words, &Token::is).empty();
}

}  // namespace

bool same_name(std::string_view one, std::string_view other) {
  return equal_ignoring_case(one, other);
}

bool has_name(const Names& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& each) { return same_name(each, name); });
}

bool same_names(const Names& one, const Names& other) {
  return std::ranges::is_permutation(one, other, same_name);
}

std::string string_literal(std::string_view text) {
  std::string literal = "'";
  for (const char letter : text) literal.append(letter == '\'' ? 2 : 1, letter);
  return literal + '\'';
}

std::string constraint_name(std::string_view create_table, ConstraintKind kind,
                            const Names& columns) {
  for (const Tokens& tokens : definitions(create_table)) {
    for (size_t i = 0; i + 2 < tokens.size(); ++i) {
      if (!tokens[i].is("CONSTRAINT") || kind_of(tokens[i + 2]) != kind) continue;
      const Names own = defines_column(tokens) ? Names{tokens[0].text} : listed_columns(tokens, i);
      if (same_names(own, columns)) return tokens[i + 1].text;
    }
  }
  return {};
}

bool has_conflict_clause(std::string_view create_table) {
  return has_phrase(create_table, {"ON", "CONFLICT"});
}

bool replaces_on_conflict(std::string_view create_table) {
  return has_phrase(create_table, {"ON", "CONFLICT", "REPLACE"});
}

std::string with_type(std::string_view create_table, std::string_view column,
                      std::string_view type) {
  for (const Tokens& tokens : definitions(create_table)) {
    if (!defines_column(tokens) || !same_name(tokens[0].text, column)) continue;
    const auto end = std::find_if(tokens.begin() + 1, tokens.end(), [](const Token& token) {
      return token.is_any({"CONSTRAINT", "PRIMARY", "NOT", "NULL", "UNIQUE", "CHECK", "DEFAULT",
                           "COLLATE", "REFERENCES", "DEFERRABLE", "GENERATED", "AS"});
    });
    if (end == tokens.begin() + 1) break;
    return std::string(create_table.substr(0, tokens[1].begin))
        .append(type)
        .append(" ", end != tokens.end() && end->begin == (end - 1)->end ? 1 : 0)
        .append(create_table.substr((end - 1)->end));
  }
  throw Error(codes::internal_error, "a column to widen has no type in its table's definition");
}

bool is_constant(std::string_view declared) {
  return std::ranges::none_of(tokenize(declared), [](const Token& token) {
    return token.is_any({"(", "CURRENT_TIME", "CURRENT_DATE", "CURRENT_TIMESTAMP"});
  });
}

std::string default_expression(std::string_view declared) {
  const Tokens tokens = tokenize(declared);
  if (tokens.empty()) return "NULL";
  const Token& first = tokens[0];
  const bool number = !first.quoted && is_digit(first.text[0]);
  if (tokens.size() == 1 && !number &&
      !first.is_any(
          {"NULL", "TRUE", "FALSE", "CURRENT_TIME", "CURRENT_DATE", "CURRENT_TIMESTAMP"})) {
    return string_literal(first.text);
  }
  return "(" + std::string(declared.substr(0, tokens.back().end)) + ")";
}

}  // namespace waybill::sqlite
