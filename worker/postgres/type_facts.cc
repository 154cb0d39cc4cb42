#include "worker/postgres/type_facts.h"

#include <fmt/core.h>

namespace waybill::postgres {
namespace {

TypeId type_in(const Result& result, int row, int column) {
  return {.oid = result.count(row, column),
          .modifier = static_cast<int32_t>(result.integer(row, column + 1))};
}

}  // namespace

TypeFacts facts_of(Transaction& transaction, TypeId type) {
  using Is = TypeFacts::Is;
  const Result found = transaction.run(
      fmt::format("SELECT typtype, typbasetype, typtypmod, typrelid,"
                  // An array of boxes has another separator, and an int2vector another syntax.
                  " CASE WHEN typinput = 'array_in'::regproc AND typdelim = ',' THEN typelem END,"
                  // Only from PostgreSQL 14 on is there a column for a range's multirange.
                  " (SELECT rngsubtype FROM pg_range r"
                  "  WHERE t.oid IN (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)),"
                  " format_type(oid, {1}), format_type(oid, -1) FROM pg_type t WHERE oid = {0}",
                  type.oid, type.modifier));
  TypeFacts facts{.modified = found.text(0, 6), .plain = found.text(0, 7)};
  const char letter = found.text(0, 0).front();
  if (letter == 'd') {
    facts.kind = Is::domain;
    facts.members = {type_in(found, 0, 1)};
  } else if (letter == 'r' || letter == 'm') {
    facts.kind = letter == 'r' ? Is::range : Is::multirange;
    facts.members = {{.oid = found.count(0, 5)}};
  } else if (letter == 'e') {
    facts.kind = Is::labels;
    const Result labels = transaction.run(fmt::format(
        "SELECT enumlabel FROM pg_enum WHERE enumtypid = {} ORDER BY enumsortorder", type.oid));
    for (int row = 0; row < labels.rows(); ++row) facts.labels.push_back(labels.text(row, 0));
  } else if (letter == 'c') {
    facts.kind = Is::composite;
    const Result fields = transaction.run(
        fmt::format("SELECT atttypid, atttypmod FROM pg_attribute WHERE attrelid = {}"
                    " AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                    found.count(0, 3)));
    for (int row = 0; row < fields.rows(); ++row) facts.members.push_back(type_in(fields, row, 0));
  } else if (const uint64_t element = found.count(0, 4); element != 0) {
    facts.kind = Is::array;
    facts.members = {{.oid = element, .modifier = type.modifier}};
  }
  return facts;
}

}  // namespace waybill::postgres
