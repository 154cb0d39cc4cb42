#include "worker/postgres/sequences.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/text/printable.h"
#include "worker/postgres/statements.h"
#include "worker/target/columns.h"

namespace waybill::postgres {
namespace {

struct Sequence {
  std::string column;
  std::string name;  // Quoted.
  bool rises = true;
  int64_t limit = 0;  // The last value that it can give.
  bool movable = false;
};

std::vector<Sequence> find_sequences(Transaction& transaction, const Plan& plan) {
  const Result result = transaction.run(fmt::format(
      "SELECT attname, seqrelid::regclass, seqincrement > 0,"
      " CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,"
      " has_sequence_privilege(seqrelid, 'SELECT') AND has_sequence_privilege(seqrelid, 'UPDATE')"
      " FROM pg_depend JOIN pg_sequence ON seqrelid = objid"
      " JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid"
      " WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass"
      " AND refobjid = {}::regclass ORDER BY attnum",
      literal(table_of(plan))));
  std::vector<Sequence> sequences;
  sequences.reserve(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    sequences.push_back({result.text(row, 0), result.text(row, 1), result.boolean(row, 2),
                         result.integer(row, 3), result.boolean(row, 4)});
  }
  return sequences;
}

bool gets_integers(const Plan& plan, const Sequence& sequence) {
  return std::ranges::any_of(plan.encoding.columns, [&](const Column& column) {
    return column.name == sequence.column && column.rule.type.kind == Kind::integer;
  });
}

}  // namespace

std::vector<std::string> advance_sequences(Transaction& transaction, const Plan& plan,
                                           const Batch& batch) {
  std::vector<std::string> warnings;
  for (const Sequence& sequence : find_sequences(transaction, plan)) {
    if (!gets_integers(plan, sequence)) continue;
    const Result loaded =
        transaction.run(fmt::format("SELECT {}({}) FROM {}", sequence.rises ? "max" : "min",
                                    quote_name(sequence.column), batch.stage()));
    if (loaded.text(0, 0).empty()) continue;
    const int64_t furthest = loaded.integer(0, 0);
    const bool in_range = sequence.rises ? furthest <= sequence.limit : furthest >= sequence.limit;
    if (in_range && sequence.movable) {
      transaction.run(fmt::format("SELECT setval({0}, {1}) FROM {2} WHERE {1} {3} last_value",
                                  literal(sequence.name), furthest, sequence.name,
                                  sequence.rises ? ">=" : "<="));
    } else {
      warnings.push_back(fmt::format(
          "column {} was loaded with values as far as {}, and {} the sequence {}, so a later "
          "insert may repeat one. Have its owner check it, and move it with setval.",
          quote(sequence.column), furthest,
          in_range ? "this role may not move" : "that is beyond the end of",
          printable(sequence.name)));
    }
  }
  return warnings;
}

}  // namespace waybill::postgres
