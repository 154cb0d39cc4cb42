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
  WAYBILL_FIELDS(delimiter, null_words, types, all_text, keep_names);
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
