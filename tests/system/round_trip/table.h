#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <optional>
#include <random>
#include <string>
#include <vector>

// Random typed tables, and the one spelling in which their values are compared. Nothing in this
// folder uses Waybill's own readers or writers of values.
namespace waybill::test::round_trip {

enum class Sort : uint8_t {
  boolean,    // 0 or 1
  integer,    // -12
  decimal,    // -12.5, without zeros at the end
  real,       // The shortest digits of a double
  text,       // Itself
  bytes,      // 00ff
  date,       // 2026-12-25
  time,       // 09:30:00.250000
  timestamp,  // 2026-12-25 09:30:00.250000
  instant,    // The same, in UTC
  uuid,       // In lower case
};

using Value = std::optional<std::string>;
using Values = std::vector<Value>;

struct Field {
  Sort sort = Sort::text;
  int size = 0;  // The bits of an integer or a real, or a decimal's precision.
  int scale = 0;
  int digits = 0;  // The most that a decimal's values have.
  std::string name;
  Values values;

  bool outgrows_double() const { return sort == Sort::decimal && digits > 18; }
};

// The first field numbers the rows.
using Table = std::vector<Field>;

constexpr int64_t kMicrosPerDay = 86'400'000'000;
constexpr int64_t kFirstDay = -719'162;  // 0001-01-01
constexpr int64_t kLastDay = 2'932'896;  // 9999-12-31

inline std::string spell_day(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days{std::chrono::days{days}}};
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
}

inline std::string spell_clock(int64_t micros) {
  return fmt::format("{:02}:{:02}:{:02}.{:06}", micros / 3'600'000'000, micros / 60'000'000 % 60,
                     micros / 1'000'000 % 60, micros % 1'000'000);
}

// From 0001-01-01.
inline std::string spell_moment(int64_t micros) {
  return spell_day(kFirstDay + (micros / kMicrosPerDay)) + ' ' +
         spell_clock(micros % kMicrosPerDay);
}

inline int64_t day_of(const std::string& text) {
  using namespace std::chrono;
  const sys_days date =
      year{std::stoi(text)} / std::stoi(text.substr(5)) / std::stoi(text.substr(8));
  return date.time_since_epoch().count();
}

inline int64_t clock_of(const std::string& text) {
  const auto part = [&](size_t at) { return std::stoll(text.substr(at)); };
  return (((part(0) * 3600) + (part(3) * 60) + part(6)) * 1'000'000) + part(9);
}

inline int64_t moment_of(const std::string& text) {
  return ((day_of(text) - kFirstDay) * kMicrosPerDay) + clock_of(text.substr(11));
}

inline std::string hex_of(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return hex;
}

inline std::string bytes_of(std::string hex) {
  std::erase(hex, '-');
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

inline std::string spell_uuid(std::string_view bytes) {
  return hex_of(bytes).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
}

inline std::string trim_fraction(std::string digits) {
  if (digits.find('.') == std::string::npos) return digits;
  digits.resize(digits.find_last_not_of('0') + 1);
  if (digits.ends_with('.')) digits.pop_back();
  return digits;
}

// With exactly `scale` digits after the point.
inline std::string pad_fraction(std::string digits, int scale) {
  if (scale == 0) return digits;
  if (digits.find('.') == std::string::npos) digits += '.';
  digits.resize(digits.find('.') + 1 + scale, '0');
  return digits;
}

inline std::string spell_decimal(bool negative, std::string digits, size_t scale) {
  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return "0";
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  return (negative ? "-" : "") + trim_fraction(digits.insert(digits.size() - scale, "."));
}

inline double real_of(const std::string& text) { return std::strtod(text.c_str(), nullptr); }
inline std::string spell_real(const std::string& text) { return fmt::to_string(real_of(text)); }

class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint64_t bits() { return random_(); }
  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  bool one_in(int64_t chances) { return below(chances) == 0; }
  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[below(std::ssize(items))];
  }
  // Often at one of the ends.
  int64_t from(int64_t least, int64_t most) {
    return one_in(6) ? one_of({least, most}) : least + below(most - least + 1);
  }

 private:
  std::mt19937_64 random_;
};

inline std::string random_real(Dice& dice, int bits) {
  if (dice.one_in(3)) return dice.one_of({"0", "1", "-0.1", "100000", "1e-45", "16777216"});
  const uint64_t word = dice.bits();
  const double wide = std::bit_cast<double>(word);
  const float narrow = std::bit_cast<float>(static_cast<uint32_t>(word));
  if (!std::isfinite(wide) || !std::isfinite(narrow)) return "2.5";
  return spell_real(bits == 64 ? fmt::to_string(wide) : fmt::to_string(narrow));
}

inline std::string random_text(Dice& dice) {
  std::string text;
  for (int64_t pieces = dice.below(4); pieces > 0; --pieces) {
    text += dice.one_of({"a",  "Ann Lee", " ",      "\"",  "'",          ",",     ";",  "\n",
                         "\r", "\r\n",    "\t",     "\\",  "\\N",        "\\x41", "é",  "e\u0301",
                         "€",  "😀",      "NULL",   "007", "1.50",       "1e5",   "{}", "true",
                         "%s", "\x01",    "\uFEFF", "-",   "2026-01-02", "\u2028"});
  }
  return text;
}

inline std::string random_bytes(Dice& dice, int64_t count) {
  std::string bytes;
  for (; count > 0; --count) bytes += static_cast<char>(dice.from(0, 255));
  return bytes;
}

inline std::string random_value(Dice& dice, const Field& field) {
  const auto clock = [&] {
    const int64_t micros = dice.from(0, kMicrosPerDay - 1);
    return micros - (micros % dice.one_of<int64_t>({1, 1, 1000, 1'000'000, kMicrosPerDay}));
  };
  switch (field.sort) {
    case Sort::boolean: return std::to_string(dice.below(2));
    case Sort::integer: {
      const auto any = static_cast<int64_t>(dice.bits()) >> dice.below(64);
      return std::to_string(dice.one_of({any, any, any, INT64_MIN, INT64_MAX}) >>
                            (64 - field.size));
    }
    case Sort::decimal: {
      std::string digits(dice.from(1, field.digits), '0');
      for (char& digit : digits) digit += static_cast<char>(dice.from(0, 9));
      return spell_decimal(dice.one_in(2), digits, field.scale);
    }
    case Sort::real: return random_real(dice, field.size);
    case Sort::text: return random_text(dice);
    case Sort::bytes: return hex_of(random_bytes(dice, dice.below(6)));
    case Sort::date: return spell_day(dice.from(kFirstDay, kLastDay));
    case Sort::time: return spell_clock(clock());
    case Sort::uuid: return spell_uuid(random_bytes(dice, 16));
    case Sort::timestamp:
    case Sort::instant: break;
  }
  const int64_t spare = field.sort == Sort::instant ? 1 : 0;  // For an offset.
  const int64_t day = dice.from(spare, kLastDay - kFirstDay - spare);
  return spell_moment((day * kMicrosPerDay) + clock());
}

// A value that leaves a file no doubt of its column's type.
inline Value telling_value(const Field& field) {
  switch (field.sort) {
    case Sort::decimal: return spell_decimal(false, std::string(field.digits, '7'), field.scale);
    case Sort::real: return "1.5e+38";
    case Sort::text: return "text";
    default: return std::nullopt;
  }
}

// Every sort of field in some order, and a few twice.
inline Table random_table(Dice& dice) {
  Table table{{.sort = Sort::boolean},
              {.sort = Sort::integer, .size = dice.one_of({16, 32})},
              {.sort = Sort::integer, .size = 64},
              {.sort = Sort::decimal, .size = 15, .scale = dice.one_of({2, 3, 15}), .digits = 15},
              {.sort = Sort::decimal, .size = 18, .digits = 18},
              {.sort = Sort::decimal, .size = 30, .scale = 10, .digits = 14},
              {.sort = Sort::decimal, .size = 38, .scale = dice.one_of({0, 9, 30}), .digits = 38},
              {.sort = Sort::real, .size = 32},
              {.sort = Sort::real, .size = 64}};
  for (const Sort sort : {Sort::text, Sort::text, Sort::bytes, Sort::date, Sort::time,
                          Sort::timestamp, Sort::instant, Sort::uuid}) {
    table.push_back({.sort = sort});
  }
  const int64_t rows = dice.from(2, 80);
  for (size_t i = 0; i < table.size(); ++i) {
    std::swap(table[i], table[i + dice.below(static_cast<int64_t>(table.size() - i))]);
    Field& field = table[i];
    field.name = fmt::format("c{}", i);
    field.values = {telling_value(field).value_or(random_value(dice, field))};
    const int64_t nulls_one_in = dice.one_of({2, 8, 1000});
    while (std::ssize(field.values) < rows) {
      field.values.push_back(dice.one_in(nulls_one_in) ? Value() : random_value(dice, field));
    }
  }
  Field& id = *table.insert(table.begin(), {.sort = Sort::integer, .size = 32, .name = "id"});
  while (std::ssize(id.values) < rows) id.values.emplace_back(std::to_string(id.values.size()));
  return table;
}

}  // namespace waybill::test::round_trip
