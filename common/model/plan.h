#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/digest/digest.h"
#include "common/model/fields.h"
#include "common/model/input.h"
#include "common/model/request.h"

namespace waybill {

// How many bytes a value takes in a chunk, from the length of its text alone. The target states
// it, so the framer sizes rows without knowing any target and without converting a value.
struct SizeRule {
  uint32_t null = 0;
  uint32_t fixed = 0;
  uint32_t unit = 0;
  uint32_t round = 0;
  uint32_t shift = 0;
  WAYBILL_FIELDS(null, fixed, unit, round, shift);

  uint64_t of(uint64_t length) const { return fixed + (unit * ((length + round) >> shift)); }
};

// What an encoder needs to know of a column.
struct Column {
  std::string name;
  std::string type;  // As the table declares it.
  ValueRule rule;
  uint32_t storage = 0;  // Which of the target's ways to store that kind; the target's to define.
  bool not_null = false;
  // The type came from a sample, so a value that does not fit asks for a wider one.
  bool provisional = false;
  // The sample held no value, so any value at all asks for another look.
  bool unseen = false;
  WAYBILL_FIELDS(name, type, rule, storage, not_null, provisional, unseen);
};

// The part of a plan that travels with every frame.
struct Encoding {
  Engine engine = Engine::sqlite;
  Algorithm algorithm = Algorithm::none;
  std::string source;  // For messages.
  std::vector<Column> columns;
  WAYBILL_FIELDS(engine, algorithm, source, columns);
};

// The way of one column from the source to the stage and on to the table.
struct Route {
  uint32_t source_index = 0;
  std::string header;
  std::string reason;  // Why it has its type.
  SizeRule size;
  std::string stage_type;
  std::string cast;  // The type that publication converts a text stage column to, if any.
  WAYBILL_FIELDS(source_index, header, reason, size, stage_type, cast);
};

// Everything decided about a load before its first frame. It is journalled, and a recovered job
// keeps to it.
struct Plan {
  // Rises when the types are widened. A stage of another generation is of no use.
  uint32_t generation = 0;
  std::string schema;
  std::string table;
  std::string display;     // The table, for messages.
  bool creates = false;    // The table was missing.
  std::string definition;  // Otherwise, a fingerprint of it as it was.
  Encoding encoding;
  std::vector<Route> routes;            // One for each column of the encoding.
  uint32_t row_bytes = 0;               // What a row takes in a chunk beside its values.
  uint32_t max_writers = 0;             // How many importers may write at once; 0 is any number.
  std::vector<Setting> notes;           // Whatever else the target must remember.
  std::vector<std::string> statements;  // What will run, for `waybill plan`.
  std::vector<Guess> guesses;
  std::vector<std::string> warnings;
  WAYBILL_FIELDS(generation, schema, table, display, creates, definition, encoding, routes,
                 row_bytes, max_writers, notes, statements, guesses, warnings);
};

}  // namespace waybill
