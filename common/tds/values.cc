#include "common/tds/values.h"

#include <fmt/core.h>
#include <sybdb.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "common/error/error.h"
#include "common/text/printable.h"

namespace waybill::tds {
namespace {

constexpr int kUserType = 240;  // hierarchyid, geometry and other CLR types, as their bytes.
constexpr int64_t kTicksPerSecond = 10'000'000;
constexpr int64_t kTicksPerMinute = 60 * kTicksPerSecond;
constexpr int64_t kTicksPerDay = 1440 * kTicksPerMinute;

template <typename Value>
Value value_as(std::string_view bytes) {
  Value value{};
  std::memcpy(&value, bytes.data(), std::min(sizeof value, bytes.size()));
  return value;
}

template <typename Number>
void append_number(std::string_view bytes, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{}", value_as<Number>(bytes));
}

void append_hex(std::string_view bytes, std::string& out) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char byte : bytes) {
    out += kDigits[static_cast<uint8_t>(byte) >> 4];
    out += kDigits[static_cast<uint8_t>(byte) & 15];
  }
}

void append_guid(std::string_view bytes, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{:08x}-{:04x}-{:04x}-", value_as<uint32_t>(bytes),
                 value_as<uint16_t>(bytes.substr(4)), value_as<uint16_t>(bytes.substr(6)));
  append_hex(bytes.substr(8, 2), out);
  out += '-';
  append_hex(bytes.substr(10), out);
}

void append_money(int64_t units, std::string& out) {
  const uint64_t size = units < 0 ? 0 - static_cast<uint64_t>(units) : units;
  fmt::format_to(std::back_inserter(out), "{}{}.{:04}", units < 0 ? "-" : "", size / 10'000,
                 size % 10'000);
}

void append_decimal(std::string_view bytes, std::string& out) {
  std::array<BYTE, 96> text{};
  const DBINT size = dbconvert(nullptr, SYBNUMERIC, reinterpret_cast<const BYTE*>(bytes.data()),
                               static_cast<DBINT>(bytes.size()), SYBCHAR, text.data(), -1);
  ensure(size > 0, "a decimal has a text");
  out += reinterpret_cast<const char*>(text.data());
}

void append_date(int64_t days_from_1900, std::string& out) {
  using namespace std::chrono;
  const year_month_day date(sys_days(1900y / 1 / 1) + days(days_from_1900));
  fmt::format_to(std::back_inserter(out), "{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

void append_time(int64_t ticks, std::string& out) {
  const int64_t seconds = ticks / kTicksPerSecond;
  fmt::format_to(std::back_inserter(out), "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                 seconds % 60);
  if (ticks % kTicksPerSecond == 0) return;
  fmt::format_to(std::back_inserter(out), ".{:07}", ticks % kTicksPerSecond);
  out.erase(out.find_last_not_of('0') + 1);
}

// `ticks` may reach a day beyond either end.
void append_timestamp(int64_t days_from_1900, int64_t ticks, std::string& out) {
  append_date(days_from_1900 - 1 + ((ticks + kTicksPerDay) / kTicksPerDay), out);
  out += ' ';
  append_time((ticks + kTicksPerDay) % kTicksPerDay, out);
}

void append_moment(int type, const DBDATETIMEALL& moment, std::string& out) {
  const auto ticks = static_cast<int64_t>(moment.time);
  if (type == SYBMSDATE) return append_date(moment.date, out);
  if (type == SYBMSTIME) return append_time(ticks, out);
  if (type == SYBMSDATETIME2) return append_timestamp(moment.date, ticks, out);
  append_timestamp(moment.date, ticks + (moment.offset * kTicksPerMinute), out);
  fmt::format_to(std::back_inserter(out), "{}{:02}:{:02}", moment.offset < 0 ? '-' : '+',
                 std::abs(moment.offset) / 60, std::abs(moment.offset) % 60);
}

}  // namespace

void append_text(const ResultColumn& column, std::string_view value, std::string& out) {
  switch (column.type) {
    case SYBCHAR:
    case SYBTEXT:
    case SYBNTEXT: out += value; return;
    case SYBBIT:
    case SYBINT1: return append_number<uint8_t>(value, out);
    case SYBINT2: return append_number<int16_t>(value, out);
    case SYBINT4: return append_number<int32_t>(value, out);
    case SYBINT8: return append_number<int64_t>(value, out);
    case SYBREAL: return append_number<float>(value, out);
    case SYBFLT8: return append_number<double>(value, out);
    case SYBNUMERIC:
    case SYBDECIMAL: return append_decimal(value, out);
    case SYBMONEY4: return append_money(value_as<int32_t>(value), out);
    case SYBMONEY: {
      const auto money = value_as<DBMONEY>(value);
      return append_money((int64_t{money.mnyhigh} << 32) | money.mnylow, out);
    }
    case SYBDATETIME: {
      // The server, too, shows its 300ths of a second as the nearest millisecond.
      const auto moment = value_as<DBDATETIME>(value);
      return append_timestamp(moment.dtdays, ((int64_t{moment.dttime} * 10) + 1) / 3 * 10'000, out);
    }
    case SYBDATETIME4: {
      const auto moment = value_as<DBDATETIME4>(value);
      return append_timestamp(moment.days, moment.minutes * kTicksPerMinute, out);
    }
    case SYBMSDATE:
    case SYBMSTIME:
    case SYBMSDATETIME2:
    case SYBMSDATETIMEOFFSET:
      return append_moment(column.type, value_as<DBDATETIMEALL>(value), out);
    case kGuidType: return append_guid(value, out);
    case SYBBINARY:
    case SYBIMAGE:
    case kUserType: out += "\\x"; return append_hex(value, out);
    default:
      throw Error(codes::unsupported_type,
                  fmt::format("the column {} has a type that Waybill cannot read, such as "
                              "sql_variant. Convert it in the query.",
                              quote(column.name)));
  }
}

}  // namespace waybill::tds
