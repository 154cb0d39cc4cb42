// A chunk is rows of binary COPY, without the header and the trailer. A row with a respelled value
// is followed by as many kPadding as that value left of its size, which no row starts with. The
// canonical bytes of a row, for xxh3-128, are what binary COPY TO gives for it: the same, but for
// that padding and the padding of numerics.

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "common/values/calendar.h"
#include "common/values/numbers.h"
#include "common/values/numeral.h"
#include "common/values/strings.h"
#include "common/values/times.h"
#include "worker/postgres/big_endian.h"
#include "worker/postgres/far_dates.h"
#include "worker/postgres/flaw.h"
#include "worker/postgres/numeric.h"
#include "worker/postgres/parts.h"
#include "worker/postgres/postgres.h"
#include "worker/postgres/row_hasher.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

constexpr int64_t kEpochSeconds = int64_t{kEpochDays} * 86'400;

// The most that a field takes beyond the length of its text.
constexpr size_t kMaxFieldOverhead = kLengthBytes + sizeof(Uuid);

constexpr char kPadding = '\xFF';
constexpr uint32_t kHasInfiniteNumeric = 140000;

class RowEncoder {
 public:
  explicit RowEncoder(const Encoding& encoding)
      : encoding_(encoding),
        unpadding_(encoding.algorithm == Algorithm::xxh3_128),
        overhead_(kRowBytes + (encoding.columns.size() * kMaxFieldOverhead) + kNumericSlack),
        charset_(encoding.charset) {
    for (const Column& column : encoding.columns) {
      reads_strings_ = reads_strings_ || !column.parts.empty();
      if (!is_respelled(column)) continue;
      const SizeRule size = respelled_size(column);
      overhead_ += size.fixed;
      growth_ = std::max<size_t>(growth_, size.unit);
    }
  }

  // Returns the row's canonical bytes under xxh3-128, and otherwise those in the chunk.
  std::string_view encode(const Row& row, ChunkBuffer& chunk) {
    row_ = row;
    if (std::memchr(row.text, 0, row.size) != nullptr) refuse_nul();
    const size_t most = overhead_ + (growth_ * row.size);
    char* const start = chunk.room(most);
    char* const canonical = unpadding_ ? scratch_.room(most) : nullptr;
    canonical_end_ = canonical;
    uncopied_ = start;

    char* out = put<uint16_t>(start, encoding_.columns.size());
    const Cell* cell = row.cells;
    for (const Column& column : encoding_.columns) out = field(column, *cell++, out);
    chunk.filled_to(padding_ == 0 ? out : std::fill_n(out, std::exchange(padding_, 0), kPadding));

    if (uncopied_ == start) return {start, out};
    copy_canonical(out);
    return {canonical, canonical_end_};
  }

 private:
  char* field(const Column& column, Cell cell, char* out) {
    if (cell.null()) return null(column, out);
    if (column.unseen) refuse(column, "is the first value in a column that had none");
    const std::string_view text = row_.value(cell);
    switch (column.rule.type.kind) {
      case Kind::text:
      case Kind::json: break;
      case Kind::bytes: return bytes(column, text, out);
      case Kind::boolean: return boolean(column, text, out);
      case Kind::integer: return integer(column, text, out);
      case Kind::decimal: return numeric(column, text, out);
      case Kind::real: return real(column, text, out);
      case Kind::date: return date(column, text, out);
      case Kind::time: return time(column, text, out);
      case Kind::timestamp:
      case Kind::timestamp_tz: return timestamp(column, text, out);
      case Kind::uuid: return uuid(column, text, out);
    }
    return string(column, text, out);
  }

  char* null(const Column& column, char* out) const {
    if (column.not_null) refuse(column, "is not allowed in a NOT NULL column");
    return put<uint32_t>(out, -1);
  }

  char* string(const Column& column, std::string_view text, char* out) {
    return reads_strings_ ? read_string(column, text, out) : put_string(column, text, out);
  }

  char* put_string(const Column& column, std::string_view text, char* out) const {
    if (text.empty() && storage_of(column) == Storage::converted) return null(column, out);
    const uint32_t length = column.rule.type.length;
    if (length != 0 && text.size() > length) require(column, check_text(text, column.rule));
    out = put<uint32_t>(out, text.size());
    std::memcpy(out, text.data(), text.size());
    return out + text.size();
  }

  [[gnu::noinline]] char* read_string(const Column& column, std::string_view text, char* out) {
    std::string staged;
    try {
      charset_.check(text, column.rule.type.length);
      if (column.parts.empty()) return put_string(column, text, out);
      if (!text.empty() || storage_of(column) != Storage::converted) {
        staged = read_parts(text, column, charset_);
      }
    } catch (const Flaw& flaw) {
      refuse_for_good(column, flaw.what());
    }
    if (is_respelled(column)) {
      const size_t size = respelled_size(column).of(text.size()) - kLengthBytes;
      if (staged.size() > size) {
        refuse_for_good(column, "is too short a spelling (write it as PostgreSQL prints it)");
      }
      padding_ += size - staged.size();
    }
    return put_string(column, staged, out);
  }

  char* bytes(const Column& column, std::string_view text, char* out) const {
    require(column, read_bytes(text, column.rule, out + kLengthBytes));
    const size_t size = (text.size() / 2) - 1;
    return put<uint32_t>(out, size) + size;
  }

  char* boolean(const Column& column, std::string_view text, char* out) const {
    bool value = false;
    require(column, read_boolean(text, column.rule, value));
    return put_field<uint8_t>(out, value);
  }

  char* integer(const Column& column, std::string_view text, char* out) const {
    int64_t value = 0;
    require(column, read_integer(text, column.rule, value));
    if (column.rule.type.bits == 64) return put_field<uint64_t>(out, value);
    if (column.rule.type.bits == 32) return put_field<uint32_t>(out, value);
    return put_field<uint16_t>(out, value);
  }

  char* real(const Column& column, std::string_view text, char* out) const {
    double value = 0;
    require(column, read_real(text, column.rule, value));
    if (column.rule.type.bits == 64)
      return put_field<uint64_t>(out, std::bit_cast<uint64_t>(value));
    return put_field<uint32_t>(out, std::bit_cast<uint32_t>(static_cast<float>(value)));
  }

  char* numeric(const Column& column, std::string_view text, char* out) {
    Misfit misfit = read_decimal(text, column.rule, decimal_);
    if (misfit == Misfit::ambiguous_mark) misfit = read_by_own_mark(column, text);
    char* end = misfit == Misfit::none
                    ? write_numeric(decimal_, column.rule.type, out)
                    : write_special_numeric(special_sign(column, text, misfit), out);
    if (end == nullptr || text.size() > kMaxNumericText) {
      refuse(column, "has more digits than PostgreSQL's numeric holds");
    }
    if (!unpadding_) return pad_numeric(out, end, text.size());
    copy_canonical(end);
    end = pad_numeric(out, end, text.size());
    uncopied_ = end;
    return end;
  }

  // Inference takes 12,50 € for text, so a file of such amounts may have shown no decimal mark.
  [[gnu::cold]] Misfit read_by_own_mark(const Column& column, std::string_view text) {
    const bool by_comma = parse_amount(text, ',').has_value();
    ValueRule rule = column.rule;
    if (storage_of(column) != Storage::money || rule.round ||
        rule.spelling.decimal_mark != DecimalMark::undecided ||
        by_comma == parse_amount(text, '.').has_value()) {
      return Misfit::ambiguous_mark;
    }
    rule.spelling.decimal_mark = by_comma ? DecimalMark::comma : DecimalMark::point;
    return read_decimal(text, rule, decimal_);
  }

  NumericSign special_sign(const Column& column, std::string_view text, Misfit misfit) const {
    if (storage_of(column) == Storage::money) refuse(column, misfit);
    if (spells(text, column.rule, "nan")) return NumericSign::not_a_number;
    const bool below = spells(text, column.rule, "-infinity");
    if (column.rule.type.precision != 0 || !(below || is_infinity(text, column.rule))) {
      refuse(column, misfit);
    }
    if (encoding_.server_version != 0 && encoding_.server_version < kHasInfiniteNumeric) {
      refuse(column, "fits a numeric only from PostgreSQL 14 on (double precision holds it)");
    }
    return below ? NumericSign::minus_infinity : NumericSign::infinity;
  }

  char* date(const Column& column, std::string_view text, char* out) const {
    int32_t days = 0;
    const Misfit misfit = read_date(text, column.rule, days);
    return put_field<uint32_t>(
        out, misfit == Misfit::none ? days - kEpochDays : far_date(column, text, misfit));
  }

  [[gnu::cold]] int32_t far_date(const Column& column, std::string_view text, Misfit misfit) const {
    const auto far = read_far_date(text, kLastDateYear);
    if (!far || column.rule.inferred) return endless<int32_t>(column, text, misfit);
    int32_t days = 0;
    require(column, read_date(far->near, column.rule, days));
    return static_cast<int32_t>(days + far->days - kEpochDays);
  }

  char* time(const Column& column, std::string_view text, char* out) const {
    int64_t nanos = 0;
    if (const Misfit misfit = read_time(text, column.rule, nanos); misfit != Misfit::none) {
      if (!spells(text, column.rule, "24:00:00")) refuse(column, misfit);
      nanos = kSecondsPerDay * kNanosPerSecond;
    }
    return put_field<uint64_t>(out, nanos / 1000);
  }

  char* timestamp(const Column& column, std::string_view text, char* out) const {
    Timestamp value;
    const Misfit misfit = read_timestamp(text, column.rule, value);
    if (misfit != Misfit::none) {
      const auto far = read_far_date(text, kLastTimestampYear);
      if (!far || column.rule.inferred) {
        return put_field<uint64_t>(out, endless<int64_t>(column, text, misfit));
      }
      require(column, read_timestamp(far->near, column.rule, value));
      value.seconds += far->days * kSecondsPerDay;
    }
    return put_field<uint64_t>(
        out, ((value.seconds - kEpochSeconds) * 1'000'000) + (value.nanos / 1000));
  }

  // Dates and timestamps keep their extremes for the infinities.
  template <typename Number>
  Number endless(const Column& column, std::string_view text, Misfit misfit) const {
    if (is_infinity(text, column.rule)) return std::numeric_limits<Number>::max();
    if (spells(text, column.rule, "-infinity")) return std::numeric_limits<Number>::min();
    refuse(column, misfit);
  }

  char* uuid(const Column& column, std::string_view text, char* out) const {
    Uuid value{};
    require(column, read_uuid(text, column.rule, value));
    out = put<uint32_t>(out, value.size());
    std::memcpy(out, value.data(), value.size());
    return out + value.size();
  }

  // In whole blocks, which costs less than a call. Both buffers have the room.
  void copy_canonical(const char* end) {
    char* to = canonical_end_;
    for (const char* from = uncopied_; from < end; from += kNumericSlack, to += kNumericSlack) {
      std::memcpy(to, from, kNumericSlack);
    }
    canonical_end_ += end - uncopied_;
  }

  // The row's text may have its NUL outside the columns that are loaded.
  void refuse_nul() const {
    const Cell* cell = row_.cells;
    for (const Column& column : encoding_.columns) {
      if (!cell->null() && row_.value(*cell).find('\0') != std::string_view::npos) {
        refuse_for_good(column, "holds a NUL character, which PostgreSQL cannot store");
      }
      ++cell;
    }
  }

  void require(const Column& column, Misfit misfit) const {
    if (misfit != Misfit::none) refuse(column, misfit);
  }

  [[noreturn, gnu::cold]] void refuse(const Column& column, Misfit misfit) const {
    refuse(column, explain(misfit, column.rule));
  }

  [[noreturn, gnu::cold]] void refuse(const Column& column, std::string_view why) const {
    refuse_value(encoding_, column, row_, row_.cells[&column - encoding_.columns.data()], why);
  }

  [[noreturn, gnu::cold]] void refuse_for_good(const Column& column, std::string_view why) const {
    refuse_text(encoding_, column, row_, row_.cells[&column - encoding_.columns.data()], why);
  }

  const Encoding& encoding_;
  bool unpadding_;
  size_t overhead_;
  size_t growth_ = 1;  // The most bytes that one of a row's text may become.
  Charset charset_;
  bool reads_strings_ = !encoding_.charset.empty();
  size_t padding_ = 0;  // What the row's respelled values have left.
  Row row_;
  Decimal decimal_;
  // A row with numerics has its canonical bytes gathered here, up to `uncopied_` in the chunk.
  ChunkBuffer scratch_;
  char* canonical_end_ = nullptr;
  const char* uncopied_ = nullptr;
};

}  // namespace

Digest encode_frame(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk) {
  RowEncoder encoder(encoding);
  RowDigester digester(encoding);
  while (!frame.done()) digester.add(encoder.encode(frame.next(), chunk));
  return digester.digest();
}

std::string_view without_padding(const Encoding& encoding, std::string_view chunk,
                                 std::string& room) {
  if (std::ranges::none_of(encoding.columns, is_respelled)) return chunk;
  room.clear();
  for (size_t at = 0; at < chunk.size(); at = chunk.find_first_not_of(kPadding, at)) {
    const size_t start = at;
    at += kRowBytes;
    for (size_t i = 0; i < encoding.columns.size(); ++i) {
      at += kLengthBytes + std::max(get<int32_t>(chunk.data() + at), 0);
    }
    room += chunk.substr(start, at - start);
  }
  return room;
}

}  // namespace waybill::postgres
