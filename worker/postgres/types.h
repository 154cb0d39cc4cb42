#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/postgres/built_in_types.h"
#include "worker/target/columns.h"

namespace waybill::postgres {

// Column::storage. All but the first are converted at publication.
enum class Storage : uint8_t {
  encoded,
  string,     // Such as char(n): an empty string stays one.
  converted,  // Such as jsonb: an empty string is NULL.
  money,      // Staged as a numeric, since the server reads its text by the role's locale.
};

inline Storage storage_of(const Column& column) { return static_cast<Storage>(column.storage); }

inline bool is_staged_as_text(const Column& column) {
  return storage_of(column) == Storage::string || storage_of(column) == Storage::converted;
}

// char(n), whose trailing blanks mean nothing. The audit leaves them out, so that the stage's text
// and the table's padded value are the same to it.
inline bool is_blank_padded(const Column& column) {
  return storage_of(column) == Storage::string && column.rule.type.length != 0;
}
inline std::string_view without_blanks(std::string_view text) {
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

inline constexpr uint32_t kRowBytes = 2;     // Binary COPY starts a row with its count of fields,
inline constexpr uint32_t kLengthBytes = 4;  // and a field with its length.

// A type as the catalog has it. All but `declared` is of the base type, if that is a domain.
struct CatalogType {
  std::string declared;
  uint32_t oid = 0;
  int32_t modifier = -1;
  std::string unmodified;  // Its name without a modifier.
  bool is_string = false;
  int32_t money_scale = 0;  // That of the role's locale.
};

// Nothing unless Waybill encodes the type.
std::optional<ValueType> encoded_as(uint32_t oid, int32_t modifier);

// The server counts money in 64 bits.
inline ValueType money_type(int32_t scale) {
  return {.kind = Kind::decimal, .precision = 19, .scale = scale};
}

TargetType target_type(const CatalogType& type);
TargetType inferred_type(const SourceColumn& column);
// A time keeps six digits of a second at most, so a value with more is refused or rounded.
TargetType holding_type(const ValueType& type);

// Whether ALTER TABLE can give a column of this type, if it is no domain, a wider one of its kind.
bool can_widen(uint32_t oid);

// The TYPE of --type in PostgreSQL's words, where Waybill's differ.
std::string native_type_name(const std::string& name);

}  // namespace waybill::postgres
