#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/fields.h"
#include "common/model/value_rule.h"

namespace waybill {

// NAME=VALUE, as in --type price=numeric.
struct Setting {
  std::string name;
  std::string value;
  WAYBILL_FIELDS(name, value);
};

// What the user said about the input. Empty or zero leaves the choice to Waybill.
struct InputOptions {
  std::string delimiter;
  std::vector<std::string> null_words;
  std::vector<Setting> types;
  bool all_text = false;
  bool keep_names = false;
  std::string encoding;
  uint64_t first_line = 0;  // Where the table starts, from 1: one more than --skip.
  bool no_header = false;
  std::vector<std::string> names;
  bool keep_empty_rows = false;
  std::vector<Setting> column_null_words;
  DecimalMark decimal_mark = DecimalMark::undecided;
  DateOrder date_order = DateOrder::undecided;
  WAYBILL_FIELDS(delimiter, null_words, types, all_text, keep_names, encoding, first_line,
                 no_header, names, keep_empty_rows, column_null_words, decimal_mark, date_order);
};

// A choice that Waybill made about the input, and the flag that overrides it.
struct Guess {
  std::string subject;
  std::string choice;
  std::string flag;
  WAYBILL_FIELDS(subject, choice, flag);
};

struct SourceColumn {
  std::string header;  // As typed.
  ValueRule rule;      // The narrowest type that holds every value seen.
  bool has_values = false;
  // Every number seen is the shortest round-trip form of a double.
  bool fits_double = true;
  std::string reason;  // Why that type, for `waybill plan`.
  // Warnings that matter only if the inferred type is used.
  std::vector<std::string> hints;
  WAYBILL_FIELDS(header, rule, has_values, fits_double, reason, hints);
};

// What reading the start of a source, or all of it, has shown.
struct SourceShape {
  std::vector<SourceColumn> columns;
  uint64_t rows_seen = 0;
  bool whole = false;  // Every row was seen.
  // The source has no header: its columns match an existing table's by position.
  bool positional = false;
  std::vector<Guess> guesses;
  std::vector<std::string> warnings;
  WAYBILL_FIELDS(columns, rows_seen, whole, positional, guesses, warnings);
};

}  // namespace waybill
