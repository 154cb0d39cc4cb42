#pragma once

#include <iconv.h>

#include <cstring>
#include <sstream>

#include "tests/system/round_trip/databases.h"

// A table as bcp's native files, by Microsoft's description of them.
namespace waybill::test::round_trip {

__extension__ using Wide = unsigned __int128;

struct BcpFiles {
  std::string format;
  std::string data;
};

inline std::string little_endian(Wide number, size_t bytes) {
  return {reinterpret_cast<const char*>(&number), bytes};
}

template <class Number = int64_t>
Number number_in(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

inline std::string recode(std::string text, const char* from, const char* to) {
  std::string out(2 * text.size(), '\0');
  char* rest = text.data();
  char* end = out.data();
  size_t left = text.size();
  size_t room = out.size();
  iconv_t converter = iconv_open(to, from);
  iconv(converter, &rest, &left, &end, &room);
  iconv_close(converter);
  return left == 0 ? out.substr(0, out.size() - room) : "not " + std::string(from);
}

// Its first three groups are little-endian.
inline std::string swap_guid(std::string bytes) {
  std::reverse(bytes.begin(), bytes.begin() + 4);
  std::swap(bytes[4], bytes[5]);
  std::swap(bytes[6], bytes[7]);
  return bytes;
}

inline std::string native_type(const Field& field) {
  switch (field.sort) {
    case Sort::boolean: return "SQLBIT 1 1";
    case Sort::integer:
      if (field.size == 16) return "SQLSMALLINT 1 2";
      return field.size == 32 ? "SQLINT 1 4" : "SQLBIGINT 1 8";
    case Sort::decimal: return "SQLDECIMAL 1 19";
    case Sort::real: return fmt::format("SQLFLT{0} 1 {0}", field.size / 8);
    case Sort::text: break;
    case Sort::bytes: return "SQLBINARY 8 0";
    case Sort::date: return "SQLDATE 1 3";
    case Sort::time: return "SQLTIME 1 5";
    case Sort::timestamp: return "SQLDATETIME2 1 8";
    case Sort::instant: return "SQLDATETIMEOFFSET 1 10";
    case Sort::uuid: return "SQLUNIQUEID 1 16";
  }
  return "SQLNCHAR 8 0";
}

inline std::string native_value(Dice& dice, const Field& field, const std::string& text) {
  switch (field.sort) {
    case Sort::boolean: return little_endian(std::stoi(text), 1);
    case Sort::integer: return little_endian(std::stoll(text), field.size / 8);
    case Sort::decimal: {
      Wide magnitude = 0;
      for (const char digit : pad_fraction(text, field.scale)) {
        if (digit >= '0') magnitude = (magnitude * 10) + (digit - '0');
      }
      return little_endian(field.size, 1) + little_endian(field.scale, 1) +
             little_endian(text.starts_with('-') ? 0 : 1, 1) + little_endian(magnitude, 16);
    }
    case Sort::real:
      if (field.size == 64) return little_endian(std::bit_cast<uint64_t>(real_of(text)), 8);
      return little_endian(std::bit_cast<uint32_t>(std::strtof(text.c_str(), nullptr)), 4);
    case Sort::text: return recode(text, "UTF-8", "UTF-16LE");
    case Sort::bytes: return bytes_of(text);
    case Sort::date: return little_endian(day_of(text) - kFirstDay, 3);
    case Sort::time: return little_endian(Wide{10} * clock_of(text), 5);
    case Sort::uuid: return swap_guid(bytes_of(text));
    case Sort::timestamp:
    case Sort::instant: break;
  }
  return little_endian(Wide{10} * clock_of(text.substr(11)), 5) +
         little_endian(day_of(text) - kFirstDay, 3) +
         (field.sort == Sort::instant ? little_endian(dice.from(-840, 840), 2) : "");
}

inline BcpFiles bcp_files_of(Dice& dice, const Table& table) {
  BcpFiles files{.format = fmt::format("10.0\n{}\n", table.size())};
  for (size_t i = 0; i < table.size(); ++i) {
    files.format +=
        fmt::format("{0} {1} \"\" {0} {2} \"\"\n", i + 1, native_type(table[i]), table[i].name);
  }
  for (size_t row = 0; row < table[0].values.size(); ++row) {
    for (const Field& field : table) {
      const Value& value = field.values[row];
      const std::string bytes = value ? native_value(dice, field, *value) : "";
      const size_t prefix = field.sort == Sort::text || field.sort == Sort::bytes ? 8 : 1;
      files.data += little_endian(value ? bytes.size() : SIZE_MAX, prefix) + bytes;
    }
  }
  return files;
}

inline std::string from_native(const Field& field, const std::string& type,
                               const std::string& bytes) {
  // In tenths of a microsecond.
  const auto clock = [&] {
    const int64_t ticks = number_in(bytes.substr(0, 5));
    return spell_clock(ticks / 10) + (ticks % 10 == 0 ? "" : std::to_string(ticks % 10));
  };
  if (type == "SQLNCHAR") return from_text(field, recode(bytes, "UTF-16LE", "UTF-8"));
  if (type == "SQLBINARY") return hex_of(bytes);
  if (type == "SQLUNIQUEID") return spell_uuid(swap_guid(bytes));
  if (type == "SQLFLT4") return spell_real(fmt::to_string(number_in<float>(bytes)));
  if (type == "SQLFLT8") return fmt::to_string(number_in<double>(bytes));
  if (type == "SQLDATE") return spell_day(kFirstDay + number_in(bytes));
  if (type == "SQLTIME") return clock();
  if (type == (field.sort == Sort::instant ? "SQLDATETIMEOFFSET" : "SQLDATETIME2")) {
    return spell_day(kFirstDay + number_in(bytes.substr(5, 3))) + ' ' + clock();
  }
  if (type == "SQLDECIMAL") {
    return spell_decimal(bytes[2] == 0, fmt::to_string(number_in<Wide>(bytes.substr(3))), bytes[1]);
  }
  if (type != "SQLBIT" && !type.ends_with("INT")) return "of the type " + type;
  const size_t unused = 64 - (8 * bytes.size());
  return std::to_string(number_in(bytes) << unused >> unused);
}

// In the order of the file, which is the source's.
inline Values read_bcp(const BcpFiles& files, const Field& field) {
  struct Entry {
    std::string type;
    size_t prefix = 0;
    size_t length = 0;
    std::string name;
  };
  std::istringstream format(files.format);
  std::string skipped;
  size_t count = 0;
  format >> skipped >> count;
  std::vector<Entry> entries(count);
  for (Entry& entry : entries) {
    format >> skipped >> entry.type >> entry.prefix >> entry.length >> skipped >> skipped >>
        entry.name >> skipped;
  }
  Values values;
  for (std::string_view rest = files.data; !rest.empty();) {
    for (const Entry& entry : entries) {
      const std::string_view prefix = rest.substr(0, entry.prefix);
      const bool null = !prefix.empty() && prefix == std::string(prefix.size(), '\xFF');
      size_t size = prefix.empty() ? entry.length : number_in<size_t>(prefix);
      if (null) size = 0;
      const std::string bytes(rest.substr(entry.prefix, size));
      rest = rest.substr(entry.prefix + size);
      if (entry.name != field.name) continue;
      values.push_back(null ? Value() : from_native(field, entry.type, bytes));
    }
  }
  return values;
}

}  // namespace waybill::test::round_trip
