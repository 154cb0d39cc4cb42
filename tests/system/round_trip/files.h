#pragma once

#include <nlohmann/json.hpp>

#include "tests/system/round_trip/table.h"

// A table as CSV, as JSON Lines, and as the arguments of write-parquet-table.
namespace waybill::test::round_trip {

// In one of the spellings that files have, with a point in a number.
inline std::string spell_freely(Dice& dice, const Field& field, std::string text) {
  const auto iso = [&](const std::string& moment) {
    return trim_fraction(moment).replace(10, 1, dice.one_of({" ", "T"}));
  };
  switch (field.sort) {
    case Sort::boolean: return text == "1" ? "true" : "false";
    case Sort::decimal: return dice.one_in(2) ? text : pad_fraction(text, field.scale);
    case Sort::bytes: return dice.one_of({"\\x", "0x"}) + text;
    case Sort::date:
      if (dice.one_in(2)) std::ranges::replace(text, '-', '/');
      return text;
    case Sort::time: return dice.one_in(2) ? text : trim_fraction(text);
    case Sort::timestamp: return iso(text);
    case Sort::instant: {
      const int64_t east = dice.from(-14 * 60, 14 * 60);
      if (dice.one_in(3)) return iso(text) + 'Z';
      return fmt::format("{}{}{:02}:{:02}",
                         iso(spell_moment(moment_of(text) + (east * 60'000'000))),
                         east < 0 ? '-' : '+', std::abs(east) / 60, std::abs(east) % 60);
    }
    case Sort::uuid:
      if (dice.one_in(2)) std::ranges::transform(text, text.begin(), toupper);
      return text;
    default: return text;
  }
}

inline bool is_number(Sort sort) { return sort >= Sort::integer && sort <= Sort::real; }

// With commas and decimal points, or with semicolons and decimal commas.
inline std::string csv_of(Dice& dice, const Table& table) {
  const char separator = dice.one_of({',', ';'});
  const std::string line_end = dice.one_of({"\n", "\r\n"});
  std::string csv;
  for (const Field& field : table) csv += field.name + separator;
  for (size_t row = 0; row < table[0].values.size(); ++row) {
    csv.replace(csv.size() - 1, 1, line_end);
    for (const Field& field : table) {
      std::string text = field.values[row] ? spell_freely(dice, field, *field.values[row]) : "";
      if (separator == ';' && is_number(field.sort)) std::ranges::replace(text, '.', ',');
      if (field.values[row] &&
          (text.empty() || text.find_first_of("\",;\r\n") != std::string::npos || dice.one_in(8))) {
        csv += '"';
        for (const char byte : text) csv.append(byte == '"' ? 2 : 1, byte);
        csv += '"';
      } else {
        csv += text;
      }
      csv += separator;
    }
  }
  return csv.replace(csv.size() - 1, 1, line_end);
}

inline std::string json_lines_of(Dice& dice, const Table& table) {
  std::string lines;
  for (size_t row = 0; row < table[0].values.size(); ++row) {
    std::vector<std::string> members;
    for (const Field& field : table) {
      if (!field.values[row] && dice.one_in(2)) continue;
      std::string text = "null";
      if (field.values[row]) text = spell_freely(dice, field, *field.values[row]);
      if (field.values[row] && field.sort > Sort::real) {
        text = nlohmann::json(text).dump(-1, ' ', dice.one_in(2));
      }
      members.push_back(fmt::format("\"{}\":{}", field.name, text));
    }
    lines += fmt::format("{{{}}}\n", fmt::join(members, ","));
  }
  return lines;
}

// Arrow's reader of JSON takes any bytes in a string.
inline std::string arrow_string(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    const bool plain = static_cast<uint8_t>(byte) >= ' ' && byte != '"' && byte != '\\';
    text += plain ? std::string(1, byte) : fmt::format("\\u{:04x}", static_cast<int>(byte));
  }
  return text + '"';
}

inline std::string arrow_type(const Field& field) {
  switch (field.sort) {
    case Sort::boolean: return "bool";
    case Sort::integer: return fmt::format("int{}", field.size);
    case Sort::decimal: return fmt::format("decimal128({}, {})", field.size, field.scale);
    case Sort::real: return field.size == 32 ? "float" : "double";
    case Sort::bytes: return "binary";
    case Sort::date: return "date32[day]";
    case Sort::time: return "time64[us]";
    case Sort::timestamp: return "timestamp[us]";
    case Sort::instant: return "timestamp[us, tz=Asia/Tokyo]";
    default: return "string";
  }
}

inline std::string arrow_value(const Field& field, const std::string& text) {
  switch (field.sort) {
    case Sort::boolean: return text == "1" ? "true" : "false";
    case Sort::integer:
    case Sort::real: return text;
    case Sort::decimal: return arrow_string(pad_fraction(text, field.scale));
    case Sort::bytes: return arrow_string(bytes_of(text));
    case Sort::date: return std::to_string(day_of(text));
    case Sort::time: return std::to_string(clock_of(text));
    case Sort::timestamp:
    case Sort::instant: return std::to_string(moment_of(text) + (kFirstDay * kMicrosPerDay));
    default: return arrow_string(text);
  }
}

inline std::vector<std::string> parquet_arguments(const Table& table) {
  std::vector<std::string> arguments;
  for (const Field& field : table) {
    std::vector<std::string> values;
    values.reserve(field.values.size());
    for (const Value& value : field.values) {
      values.push_back(value ? arrow_value(field, *value) : "null");
    }
    arguments.insert(arguments.end(),
                     {field.name, arrow_type(field), fmt::format("[{}]", fmt::join(values, ","))});
  }
  return arguments;
}

}  // namespace waybill::test::round_trip
