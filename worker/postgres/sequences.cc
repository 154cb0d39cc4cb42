#include "worker/postgres/sequences.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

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
  std::optional<int64_t> last;  // That it has given, if this role may know.
};

std::vector<Sequence> find_sequences(Transaction& transaction, const Plan& plan) {
  const Result result = transaction.run(fmt::format(
      "SELECT attname, format('%s.%I', relnamespace::regnamespace, relname),"
      " seqincrement > 0,"
      " CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END,"
      " has_schema_privilege(relnamespace, 'USAGE') AND has_sequence_privilege(seqrelid, 'SELECT')"
      "  AND has_sequence_privilege(seqrelid, 'UPDATE'),"
      " CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')"
      "  THEN pg_sequence_last_value(seqrelid) END"
      " FROM pg_attribute a, LATERAL ("
      "  SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass"
      "   AND refclassid = classid AND refobjid = attrelid AND refobjsubid = attnum"
      "  UNION SELECT refobjid FROM pg_attrdef d JOIN pg_depend ON classid = d.tableoid"
      "   AND objid = d.oid AND refclassid = 'pg_class'::regclass"
      "   WHERE adrelid = attrelid AND adnum = attnum"
      "   AND pg_get_expr(adbin, adrelid) ~ '^nextval[(].*[)]$') feeds (sequence)"
      " JOIN pg_sequence ON seqrelid = sequence JOIN pg_class c ON c.oid = seqrelid"
      " WHERE attrelid = {}::regclass AND attnum > 0 ORDER BY attnum",
      literal(table_of(plan))));
  std::vector<Sequence> sequences;
  sequences.reserve(result.rows());
  for (int row = 0; row < result.rows(); ++row) {
    sequences.push_back(
        {result.text(row, 0), result.text(row, 1), result.boolean(row, 2), result.integer(row, 3),
         result.boolean(row, 4),
         result.text(row, 5).empty() ? std::nullopt : std::optional(result.integer(row, 5))});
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
    const auto passes = [&](int64_t value) {
      return sequence.rises ? furthest > value : furthest < value;
    };
    if (sequence.last && !passes(*sequence.last)) continue;
    const std::string move =
        fmt::format("SELECT setval({0}, {1}) FROM {2} WHERE {1} {3} last_value;",
                    literal(sequence.name), furthest, sequence.name, sequence.rises ? ">=" : "<=");
    const std::string loaded_to = fmt::format("column {} was loaded with values as far as {}",
                                              quote(sequence.column), furthest);
    if (passes(sequence.limit)) {
      warnings.push_back(fmt::format(
          "{}, which is beyond the end of the sequence {}, so a later insert may repeat one. Have "
          "its owner extend it with ALTER SEQUENCE, and then run: {}",
          loaded_to, printable(sequence.name), printable(move)));
    } else if (sequence.movable) {
      transaction.run(move);
    } else {
      warnings.push_back(fmt::format(
          "{}, and this role may not move the sequence {}, so a later insert may repeat one. Have "
          "its owner run: {}",
          loaded_to, printable(sequence.name), printable(move)));
    }
  }
  return warnings;
}

}  // namespace waybill::postgres
