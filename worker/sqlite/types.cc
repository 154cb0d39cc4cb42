#include "worker/sqlite/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>
#include <vector>

#include "common/error/error.h"
#include "common/sqlite/storage_class.h"
#include "common/text/printable.h"
#include "common/values/strings.h"
#include "common/values/times.h"
#include "worker/sqlite/chunk_format.h"

namespace waybill::sqlite {
namespace {

constexpr uint32_t kMaxFractionDigits = 9;
// What append_decimal may add to a number as it was typed.
constexpr uint32_t kDecimalGrowth = 64;
// How many digits a double, and a 64-bit integer, always keep.
constexpr uint32_t kDoubleDigits = 15;
constexpr uint32_t kIntegerDigits = 18;

struct KnownType {
  std::string_view name;
  Storage storage;
  std::string_view instead = {};  // What a new column declares, where the name's affinity is wrong.
};

constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"TEXT", Storage::text},
    {"CLOB", Storage::text},
    {"CHAR", Storage::text},
    {"CHARACTER", Storage::text},
    {"CHARACTER VARYING", Storage::text},
    {"VARCHAR", Storage::text},
    {"NCHAR", Storage::national_text},
    {"NVARCHAR", Storage::national_text},
    {"STRING", Storage::text_or_number, "TEXT"},
    {"JSON", Storage::text_or_number, "TEXT"},
    {"JSONB", Storage::text_or_number, "TEXT"},
    {"BLOB", Storage::blob},
    {"BOOL", Storage::boolean},
    {"BOOLEAN", Storage::boolean},
    {"INT", Storage::integer},
    {"INTEGER", Storage::integer},
    {"TINYINT", Storage::integer},
    {"SMALLINT", Storage::integer},
    {"MEDIUMINT", Storage::integer},
    {"BIGINT", Storage::integer},
    {"UNSIGNED BIG INT", Storage::integer},
    {"INT UNSIGNED", Storage::integer},
    {"INTEGER UNSIGNED", Storage::integer},
    {"SMALLINT UNSIGNED", Storage::integer},
    {"BIGINT UNSIGNED", Storage::integer},
    {"INT2", Storage::integer},
    {"INT4", Storage::integer},
    {"INT8", Storage::integer},
    {"REAL", Storage::real},
    {"FLOAT", Storage::real},
    {"FLOAT4", Storage::real},
    {"FLOAT8", Storage::real},
    {"DOUBLE", Storage::real},
    {"DOUBLE PRECISION", Storage::real},
    {"DEC", Storage::decimal_numeric},
    {"DECIMAL", Storage::decimal_numeric},
    {"NUM", Storage::text_or_number, "NUMERIC"},
    {"NUMBER", Storage::decimal_numeric},
    {"NUMERIC", Storage::decimal_numeric},
    {"MONEY", Storage::decimal_numeric},
    {"DATE", Storage::date},
    {"TIME", Storage::time},
    {"TIME WITHOUT TIME ZONE", Storage::time},
    {"DATETIME", Storage::timestamp},
    {"TIMESTAMP", Storage::timestamp},
    {"TIMESTAMP WITHOUT TIME ZONE", Storage::timestamp},
    {"TIMESTAMPTZ", Storage::timestamp_utc},
    {"TIMESTAMP WITH TIME ZONE", Storage::timestamp_utc},
    {"UUID", Storage::uuid},
});

const KnownType* find_type(std::string_view name) {
  const auto* found = std::ranges::find(kKnownTypes, name, &KnownType::name);
  return found == kKnownTypes.end() ? nullptr : found;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return result;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

// `decimal (5, 2)` is DECIMAL with 5 and 2.
struct TypeName {
  std::string words;
  std::vector<uint32_t> sizes;
  bool well_formed = true;
};

TypeName parse_type(std::string_view text) {
  TypeName type;
  std::string words = upper(text);
  const size_t open = words.find('(');
  const size_t close = words.find(')', open);
  if (close != std::string::npos) {
    for (size_t at = open; at < close;) {
      const size_t end = std::min(close, words.find(',', at + 1));
      const std::string_view digits = trim(text.substr(at + 1, end - at - 1));
      uint32_t size = 0;
      const auto read = std::from_chars(digits.begin(), digits.end(), size);
      type.well_formed &= read.ec == std::errc{} && read.ptr == digits.end() && size <= INT32_MAX;
      type.sizes.push_back(size);
      at = end;
    }
    if (!type.well_formed) type.sizes.clear();
    words.replace(open, close - open + 1, 1, ' ');
  }
  for (const char letter : trim(words)) {
    const bool space = trim({&letter, 1}).empty();
    if (!space || !type.words.ends_with(' ')) type.words += space ? ' ' : letter;
  }
  return type;
}

Storage storage_by_affinity(std::string_view name) {
  if (name == "TEXT" || name == "BLOB") return Storage::text;
  return name == "REAL" ? Storage::real : Storage::text_or_number;
}

ValueType value_type(Storage storage, const std::vector<uint32_t>& sizes) {
  const uint32_t first = sizes.empty() ? 0 : sizes[0];
  const uint32_t fraction =
      sizes.empty() ? kMaxFractionDigits : std::min(first, kMaxFractionDigits);
  switch (storage) {
    case Storage::text:
    case Storage::national_text: return {.kind = Kind::text, .length = first};
    case Storage::blob: return {.kind = Kind::bytes};
    case Storage::as_stored:
    case Storage::text_or_number: break;
    case Storage::boolean: return {.kind = Kind::boolean};
    case Storage::integer: return {.kind = Kind::integer};
    case Storage::real: return {.kind = Kind::real};
    case Storage::decimal_real:
    case Storage::decimal_numeric:
    case Storage::number_or_digits:
    case Storage::decimal_text:
      return {.kind = Kind::decimal,
              .precision = first,
              .scale = sizes.size() > 1 ? static_cast<int32_t>(sizes[1]) : 0};
    case Storage::date: return {.kind = Kind::date};
    case Storage::time: return {.kind = Kind::time, .fraction_digits = fraction};
    case Storage::timestamp:
    case Storage::timestamp_utc: return {.kind = Kind::timestamp_tz, .fraction_digits = fraction};
    case Storage::uuid: return {.kind = Kind::uuid};
  }
  return {.kind = Kind::text};
}

bool has_sizes(const ValueType& decimal) {
  return decimal.precision != 0 && decimal.scale >= 0 &&
         std::cmp_less_equal(decimal.scale, decimal.precision);
}

TargetType make_type(std::string_view declared, const ValueType& value, Storage storage,
                     std::string_view stage_type) {
  return {.declared = std::string(declared),
          .value = value,
          .storage = static_cast<uint32_t>(storage),
          .size = size_rule(storage),
          .stage_type = std::string(stage_type)};
}

}  // namespace

SizeRule size_rule(Storage storage) {
  const auto at_most = [](size_t bytes) {
    return SizeRule{.null = kNullBytes, .fixed = static_cast<uint32_t>(bytes)};
  };
  const auto length_and = [](uint32_t bytes) {
    return SizeRule{.null = kNullBytes, .fixed = bytes, .unit = 1};
  };
  switch (storage) {
    case Storage::text:
    case Storage::national_text:
    case Storage::blob: return length_and(kStringHeadBytes);
    case Storage::number_or_digits:
    case Storage::decimal_text: return length_and(kStringHeadBytes + kDecimalGrowth);
    case Storage::as_stored:
    case Storage::text_or_number: return length_and(kNumberBytes);
    case Storage::date: return at_most(kStringHeadBytes + kDateBytes);
    case Storage::time: return at_most(kStringHeadBytes + kMaxTimeBytes);
    case Storage::timestamp:
    case Storage::timestamp_utc: return at_most(kStringHeadBytes + kMaxTimestampBytes);
    case Storage::uuid: return at_most(kStringHeadBytes + kUuidBytes);
    case Storage::boolean:
    case Storage::integer:
    case Storage::real:
    case Storage::decimal_real:
    case Storage::decimal_numeric: break;
  }
  return at_most(kNumberBytes);
}

std::string strict_name(Storage storage) {
  switch (storage) {
    case Storage::blob: return "BLOB";
    case Storage::boolean:
    case Storage::integer: return "INTEGER";
    case Storage::real:
    case Storage::decimal_real: return "REAL";
    case Storage::decimal_numeric:
    case Storage::as_stored:
    case Storage::text_or_number: return "ANY";
    default: return "TEXT";
  }
}

TargetType declared_type(std::string_view declared, bool strict) {
  const TypeName name = parse_type(declared);
  const std::string_view stage_type = strict && name.words == "ANY" ? "BLOB" : affinity(declared);
  const KnownType* known = find_type(name.words);
  const Storage storage = known != nullptr ? known->storage : storage_by_affinity(stage_type);
  return make_type(declared, value_type(storage, name.sizes), storage, stage_type);
}

TargetType inferred_type(const SourceColumn& column) {
  const auto as = [&](std::string_view declared, Storage storage) {
    return make_type(declared, column.rule.type, storage, declared);
  };
  switch (column.rule.type.kind) {
    case Kind::text:
    case Kind::json: break;
    case Kind::bytes: return as("BLOB", Storage::blob);
    case Kind::boolean: return as("BOOLEAN", Storage::boolean);
    case Kind::integer: return as("INTEGER", Storage::integer);
    case Kind::decimal:
      return column.fits_double ? as("REAL", Storage::decimal_real)
                                : as("TEXT", Storage::decimal_text);
    case Kind::real: return as("REAL", Storage::real);
    case Kind::date: return as("DATE", Storage::date);
    case Kind::time: return as("TIME", Storage::time);
    case Kind::timestamp:
    case Kind::timestamp_tz: return as("TIMESTAMP", Storage::timestamp);
    case Kind::uuid: return as("UUID", Storage::uuid);
  }
  return as("TEXT", Storage::text);
}

TargetType holding_type(const ValueType& value) {
  const auto as = [&](const std::string& declared, Storage storage) {
    return make_type(declared, value, storage, declared);
  };
  if (value.kind == Kind::text && value.length != 0) {
    return as(fmt::format("VARCHAR({})", value.length), Storage::text);
  }
  if (value.kind == Kind::timestamp_tz) return as("TIMESTAMPTZ", Storage::timestamp_utc);
  // The digits of a 32-bit real must stay as they are printed.
  if (value.kind == Kind::real) return make_type("REAL", {Kind::real}, Storage::real, "REAL");
  if (value.kind == Kind::decimal && has_sizes(value) &&
      value.precision <= (value.scale == 0 ? kIntegerDigits : kDoubleDigits)) {
    return numeric_type(value);
  }
  return inferred_type({.rule = {value}, .fits_double = false});
}

TargetType numeric_type(const ValueType& value) {
  const std::string declared =
      has_sizes(value) ? fmt::format("DECIMAL({},{})", value.precision, value.scale) : "NUMERIC";
  return make_type(declared, value, Storage::decimal_numeric, declared);
}

std::string copied_type(std::string_view declared) {
  const TypeName name = parse_type(declared);
  if (name.words.empty()) return "";
  if (find_type(name.words) == nullptr || name.sizes.size() > 2) {
    return std::string(affinity(declared));
  }
  return name.sizes.empty() ? name.words
                            : fmt::format("{}({})", name.words, fmt::join(name.sizes, ","));
}

bool has_bounds(std::string_view declared) {
  const TypeName name = parse_type(declared);
  const KnownType* known = find_type(name.words);
  return known != nullptr && (!name.sizes.empty() || known->storage == Storage::date);
}

TargetType widened_type(const TargetType& type, const ValueType& wider) {
  if (type.value.kind == Kind::date) return declared_type("TIMESTAMP", false);
  if (type.value.kind == Kind::integer) return declared_type("NUMERIC", false);
  std::string sizes = std::to_string(wider.fraction_digits);
  if (wider.kind == Kind::text) sizes = std::to_string(wider.length);
  if (wider.kind == Kind::decimal) sizes = fmt::format("{},{}", wider.precision, wider.scale);
  return declared_type(fmt::format("{}({})", parse_type(type.declared).words, sizes), false);
}

TargetType named_type(const std::string& name) {
  const TypeName parsed = parse_type(name);
  const KnownType* known = find_type(parsed.words);
  const size_t most_sizes = known != nullptr && known->storage == Storage::decimal_numeric ? 2 : 1;
  if (known == nullptr || !parsed.well_formed || parsed.sizes.size() > most_sizes) {
    throw Error(codes::bad_usage,
                fmt::format("--type: {} is not a type for SQLite. Use text, varchar(N), integer, "
                            "real, numeric, numeric(P,S), boolean, date, time, timestamp, "
                            "timestamptz, uuid or blob.",
                            quote(name)));
  }
  std::string declared(known->instead.empty() ? known->name : known->instead);
  if (!parsed.sizes.empty()) declared += fmt::format("({})", fmt::join(parsed.sizes, ","));
  TargetType type = declared_type(declared, false);
  type.stage_type = declared;
  return type;
}

}  // namespace waybill::sqlite
