#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "common/sqlite/storage_class.h"
#include "common/text/printable.h"
#include "common/values/numbers.h"
#include "common/values/strings.h"
#include "common/values/times.h"
#include "worker/sqlite/chunk_format.h"
#include "worker/sqlite/sqlite.h"
#include "worker/sqlite/types.h"

namespace waybill::sqlite {
namespace {

constexpr std::string_view kNoDouble = "has more digits than SQLite keeps in a number";

// The decimal as a 64-bit integer, if it is one.
std::optional<int64_t> whole_number(const Decimal& decimal) {
  uint64_t magnitude = decimal.coefficient;
  int32_t scale = decimal.scale;
  if (!decimal.small) {
    std::string_view digits = decimal.digits;
    for (; scale > 0 && digits.ends_with('0'); --scale) digits.remove_suffix(1);
    if (std::from_chars(digits.begin(), digits.end(), magnitude).ec != std::errc{}) return {};
  }
  if (magnitude == 0) return 0;
  for (; scale > 0; --scale, magnitude /= 10) {
    if (magnitude % 10 != 0) return {};
  }
  for (; scale < 0; ++scale) {
    if (__builtin_mul_overflow(magnitude, 10, &magnitude)) return {};
  }
  if (magnitude > uint64_t{INT64_MAX} + (decimal.negative ? 1 : 0)) return {};
  return static_cast<int64_t>(decimal.negative ? 0 - magnitude : magnitude);
}

// True if `text` is the one way in which its number is printed.
template <class Number, class... Format>
bool prints_as_typed(std::string_view text, Number& number, Format... format) {
  std::array<char, 32> printed;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) return false;
  const auto result = std::to_chars(printed.begin(), printed.end(), number, format...);
  return result.ec == std::errc{} && text == std::string_view(printed.begin(), result.ptr);
}

// What other databases have among their numbers and times, and SQLite's functions do not read.
bool foreign_value(std::string_view text, Kind kind) {
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text == "NaN" || text == "Infinity" || text == "infinity") return true;
  if (kind == Kind::time) return text.starts_with("24:00");
  const size_t digits = text.find_first_not_of("0123456789");
  return (kind == Kind::date || kind == Kind::timestamp || kind == Kind::timestamp_tz) &&
         (text.ends_with(" BC") || (digits > 4 && digits < text.size() && text[digits] == '-'));
}

template <class Number>
Number printed_number(std::string_view text) {
  Number number = 0;
  ensure(std::from_chars(text.begin(), text.end(), number).ptr == text.end(),
         "a SQLite source's number can be read");
  return number;
}

// A value of another SQLite database, which follows its storage class in the row's text.
char* put_as_stored(char* out, std::string_view text) {
  switch (static_cast<StorageClass>(*(text.data() - 1))) {
    case StorageClass::integer: return put_integer(out, printed_number<int64_t>(text));
    case StorageClass::real: return put_real(out, printed_number<double>(text));
    case StorageClass::text: return put_string(out, Tag::text, text);
    case StorageClass::empty_text: return put_string(out, Tag::text, "");
    case StorageClass::blob: {
      ensure(read_bytes(text, {}, out + kStringHeadBytes) == Misfit::none,
             "a SQLite source's blob can be read");
      const auto size = static_cast<uint32_t>((text.size() - 2) / 2);
      return put_tagged(out, Tag::blob, size) + size;
    }
  }
  throw Error(codes::source_changed,
              "a column of the source has changed its type since the load began. Run it again.");
}

class RowEncoder {
 public:
  explicit RowEncoder(const Encoding& encoding) : encoding_(encoding) {
    for (const Column& column : encoding.columns) {
      sizes_.push_back(size_rule(static_cast<Storage>(column.storage)));
    }
  }

  // Returns the row's canonical bytes, which lie in the chunk.
  std::string_view append(const Row& row, ChunkBuffer& chunk) {
    row_ = row;
    const uint32_t stride = stride_of(row);
    char* const start = chunk.room(stride);
    std::memcpy(start, &stride, kStrideBytes);
    char* out = start + kStrideBytes;
    const Cell* cell = row.cells;
    for (const Column& column : encoding_.columns) {
      if (!cell->null()) {
        out = put_value(out, column, row.value(*cell));
      } else if (column.not_null) {
        refuse(column, "is not allowed in this column");
      } else {
        out = put_null(out);
      }
      ++cell;
    }
    ensure(out <= start + stride, "a row is no longer than its size rules say");
    std::fill(out, start + stride, 0);
    chunk.filled_to(start + stride);
    return {start + kStrideBytes, out};
  }

 private:
  uint32_t stride_of(const Row& row) const {
    uint64_t stride = kStrideBytes;
    const Cell* cell = row.cells;
    for (const SizeRule& size : sizes_) {
      stride += cell->null() ? size.null : size.of(cell->size);
      ++cell;
    }
    return static_cast<uint32_t>(stride);
  }

  [[noreturn]] void refuse(const Column& column, std::string_view why) const {
    refuse_value(encoding_, column, row_, row_.cells[&column - encoding_.columns.data()], why);
  }

  [[noreturn]] void refuse(const Column& column, Misfit misfit) const {
    const Cell cell = row_.cells[&column - encoding_.columns.data()];
    if (foreign_value(row_.value(cell), column.rule.type.kind)) refuse_as_foreign(column);
    refuse(column, explain(misfit, column.rule));
  }

  [[noreturn]] void refuse_as_foreign(const Column& column) const {
    refuse(column, fmt::format("is a value that SQLite holds only as text, which a new table takes "
                               "with --type {}=text",
                               printable(column.name)));
  }

  template <class Value>
  Value read(Misfit (*reader)(std::string_view, const ValueRule&, Value&), const Column& column,
             std::string_view text) const {
    Value value{};
    const Misfit misfit = reader(text, column.rule, value);
    if (misfit != Misfit::none) refuse(column, misfit);
    return value;
  }

  char* put_value(char* out, const Column& column, std::string_view text) {
    if (column.unseen) refuse(column, "is the first value in a column that seemed empty");
    char* const body = out + kStringHeadBytes;
    switch (static_cast<Storage>(column.storage)) {
      case Storage::text: return put_text(out, column, text);
      case Storage::national_text: return put_national(out, column, text);
      case Storage::blob: return put_blob(out, column, text);
      case Storage::boolean: return put_integer(out, read(read_boolean, column, text) ? 1 : 0);
      case Storage::integer: return put_integer(out, read(read_integer, column, text));
      case Storage::real: return put_nearest(out, column, text);
      case Storage::decimal_real: return put_exact(out, column, decimal(column, text));
      case Storage::decimal_numeric: return put_numeric(out, column, decimal(column, text));
      case Storage::decimal_text: return put_digits(out, decimal(column, text));
      case Storage::number_or_digits: return put_number_or_digits(out, decimal(column, text));
      case Storage::text_or_number: return put_text_or_number(out, column, text);
      case Storage::as_stored: return put_as_stored(out, text);
      case Storage::date: return close_text(out, write_date(read(read_date, column, text), body));
      case Storage::time: return close_text(out, write_time(read(read_time, column, text), body));
      case Storage::timestamp:
      case Storage::timestamp_utc: return put_timestamp(out, column, text);
      case Storage::uuid: return close_text(out, write_uuid(read(read_uuid, column, text), body));
    }
    throw Error(codes::format_too_new, "the plan stores a column in an unknown way.");
  }

  char* put_text(char* out, const Column& column, std::string_view text) const {
    if (column.rule.type.length != 0) {
      const Misfit misfit = check_text(text, column.rule);
      if (misfit != Misfit::none) refuse(column, misfit);
    }
    return put_string(out, Tag::text, text);
  }

  char* put_national(char* out, const Column& column, std::string_view text) const {
    const uint32_t most = column.rule.type.length;
    if (most != 0 && text.size() > most && count_utf16_units(text) > most) {
      refuse(column, Misfit::too_long);
    }
    return put_string(out, Tag::text, text);
  }

  char* put_blob(char* out, const Column& column, std::string_view text) const {
    const bool spelled = text.starts_with("\\x") || text.starts_with("0x");
    if (!spelled || column.rule.type.kind != Kind::bytes) return put_string(out, Tag::blob, text);
    const Misfit misfit = read_bytes(text, column.rule, out + kStringHeadBytes);
    if (misfit != Misfit::none) refuse(column, misfit);
    const auto size = static_cast<uint32_t>((text.size() - 2) / 2);
    return put_tagged(out, Tag::blob, size) + size;
  }

  char* put_nearest(char* out, const Column& column, std::string_view text) const {
    const double value = read(read_real, column, text);
    if (std::isnan(value)) refuse_as_foreign(column);  // It would become NULL.
    // A REAL column keeps no sign on zero.
    return put_real(out, value == 0 ? 0.0 : value);
  }

  const Decimal& decimal(const Column& column, std::string_view text) {
    const Misfit misfit = read_decimal(text, column.rule, decimal_);
    if (misfit != Misfit::none) refuse(column, misfit);
    return decimal_;
  }

  char* put_exact(char* out, const Column& column, const Decimal& value) const {
    double nearest = 0;
    if (!fits_double(value, nearest)) refuse(column, kNoDouble);
    return put_real(out, nearest);
  }

  char* put_numeric(char* out, const Column& column, const Decimal& value) const {
    const std::optional<int64_t> whole = whole_number(value);
    return whole ? put_integer(out, *whole) : put_exact(out, column, value);
  }

  char* put_digits(char* out, const Decimal& value) {
    digits_.clear();
    append_decimal(value, digits_);
    return put_string(out, Tag::text, digits_);
  }

  char* put_number_or_digits(char* out, const Decimal& value) {
    if (const std::optional<int64_t> whole = whole_number(value)) return put_integer(out, *whole);
    double nearest = 0;
    return fits_double(value, nearest) ? put_real(out, nearest) : put_digits(out, value);
  }

  char* put_text_or_number(char* out, const Column& column, std::string_view text) const {
    if (!looks_numeric(text)) return put_string(out, Tag::text, text);
    int64_t integer = 0;
    if (prints_as_typed(text, integer)) return put_integer(out, integer);
    double real = 0;
    if (!prints_as_typed(text, real, std::chars_format::fixed) || real == std::trunc(real)) {
      refuse(column,
             "would be changed by this column's numeric affinity; only a TEXT column keeps it");
    }
    return put_real(out, real);
  }

  char* put_timestamp(char* out, const Column& column, std::string_view text) const {
    Timestamp value = read(read_timestamp, column, text);
    if (static_cast<Storage>(column.storage) == Storage::timestamp_utc) value.zoned = true;
    return close_text(out, write_timestamp(value, out + kStringHeadBytes));
  }

  const Encoding& encoding_;
  std::vector<SizeRule> sizes_;
  Row row_;
  Decimal decimal_;
  std::string digits_;
};

}  // namespace

Digest encode_frame(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk) {
  RowEncoder encoder(encoding);
  Digest digest;
  while (!frame.done()) digest.add_row(encoding.algorithm, encoder.append(frame.next(), chunk));
  return digest;
}

}  // namespace waybill::sqlite
