#include "worker/postgres/conversions.h"

#include <fmt/core.h>

#include <functional>
#include <set>

#include "common/text/printable.h"
#include "worker/postgres/catalog.h"
#include "worker/postgres/statements.h"
#include "worker/postgres/types.h"

namespace waybill::postgres {
namespace {

std::string any_of(Names conditions) {
  std::erase(conditions, "");
  return conditions.empty() ? "" : '(' + join(conditions, " OR ", std::identity()) + ')';
}

// Builds the condition under which a type loses part of a text. It is empty if the type never does.
class LossFinder {
 public:
  LossFinder(Transaction& transaction, const Batch& batch)
      : transaction_(transaction), batch_(batch) {}

  std::string loses(TypeId type, const std::string& text) {
    const Result facts = transaction_.run(fmt::format(
        "SELECT typtype, typbasetype, typtypmod, CASE WHEN typlen = -1 THEN typelem END, typrelid,"
        // Only from PostgreSQL 14 on is there a column for a range's multirange.
        " (SELECT rngsubtype FROM pg_range r"
        "  WHERE t.oid IN (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)),"
        " format_type(oid, {1}), format_type(oid, -1) FROM pg_type t WHERE oid = {0}",
        type.oid, type.modifier));
    switch (facts.text(0, 0).front()) {
      case 'd': return loses({facts.count(0, 1), static_cast<int32_t>(facts.integer(0, 2))}, text);
      case 'c': return in_fields(fields_of(facts.count(0, 4)), text);
      case 'r': return in_bounds(facts.count(0, 5), text);
      case 'm':
        return in_each(
            fmt::format("unnest(ARRAY(SELECT (regexp_matches({}, {}, 'g'))[1]))", text,
                        literal(R"re([[(](?:[^])"\\]|\\.|"(?:[^"\\]|\\.)*")*[])])re")),
            [&](const std::string& range) { return in_bounds(facts.count(0, 5), range); });
      default: break;
    }
    if (const uint64_t element = facts.count(0, 3); element != 0) {
      return in_each(fmt::format("unnest({}::text[])", text), [&](const std::string& item) {
        return loses({element, type.modifier}, item);
      });
    }
    return any_of({cuts(type, text), rounds(type, text, facts.text(0, 6), facts.text(0, 7))});
  }

  // The server's own parser splits a composite, given a type with as many fields of text.
  std::string make_splitters() const {
    std::string statements;
    for (const size_t fields : splitters_) {
      size_t number = 0;
      statements += fmt::format("CREATE TYPE {} AS ({});", splitter(fields),
                                join(Names(fields), ", ", [&](const auto&) {
                                  return fmt::format("f{} text", number++);
                                }));
    }
    return statements;
  }

 private:
  static std::string cuts(TypeId type, const std::string& text) {
    switch (type.oid) {
      case oids::kName: return fmt::format("{0}::name::text COLLATE \"default\" <> {0}", text);
      case oids::kChar: return fmt::format("{0}::\"char\"::text <> {0}", text);
      case oids::kVarchar:  // Drops spaces at the end, to make a text fit.
        if (type.modifier < 0) return "";
        return fmt::format("length({}) > {}", text, type.modifier - kModifierBias);
      case oids::kDate:
        return fmt::format("{} ~ {}", text, literal(R"(\d:[0:.]*[1-9]|[1-9]\d?:\d)"));
      case oids::kTime:
      case oids::kTimestamp:  // Each drops a zone.
        return fmt::format("{} ~* {}", text, literal(R"(:\d\d(\.\d*)?\s*([-+]\d|z|utc|gmt))"));
      default: return "";
    }
  }

  static std::string rounds(TypeId type, const std::string& text, const std::string& modified,
                            const std::string& plain) {
    const std::string by_modifier =
        type.modifier < 0 ? "" : fmt::format("{0}::{1} <> {0}::{1}::{2}", text, plain, modified);
    switch (type.oid) {
      case oids::kNumeric: return by_modifier;
      case oids::kMoney: {
        // The locale decides the marks and the scale, so only the digits are compared.
        const auto digits = [](const std::string& amount) {
          return fmt::format("btrim(regexp_replace({}, '[^0-9]', '', 'g'), '0')", amount);
        };
        return digits(text) + " <> " + digits(text + "::money::text");
      }
      case oids::kTime:
      case oids::kTimeTz:
      case oids::kTimestamp:
      case oids::kTimestampTz:
        return any_of({by_modifier, fmt::format("{} ~ {}", text, literal(R"(\.\d{6}0*[1-9])"))});
      case oids::kInterval:  // A fraction of a longer unit may be a whole number of microseconds.
        return any_of(
            {by_modifier,
             fmt::format("{} ~* {}", text, literal(R"(\.\d{6}0*[1-9]\d*(?!\d|\s*[cdhmwy]))"))});
      default: return "";
    }
  }

  template <typename Check>
  std::string in_each(const std::string& items, Check check) {
    const std::string alias = fmt::format("item{}", ++aliases_);
    const std::string condition = check(alias + ".text");
    if (condition.empty()) return "";
    return fmt::format("EXISTS (SELECT FROM {} {} (text) WHERE {})", items, alias, condition);
  }

  std::vector<TypeId> fields_of(uint64_t relation) {
    const Result result = transaction_.run(
        fmt::format("SELECT atttypid, atttypmod FROM pg_attribute WHERE attrelid = {}"
                    " AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                    relation));
    std::vector<TypeId> fields;
    fields.reserve(result.rows());
    for (int row = 0; row < result.rows(); ++row) {
      fields.push_back({result.count(row, 0), static_cast<int32_t>(result.integer(row, 1))});
    }
    return fields;
  }

  std::string in_fields(const std::vector<TypeId>& fields, const std::string& text) {
    Names conditions;
    for (size_t i = 0; i < fields.size(); ++i) {
      conditions.push_back(
          loses(fields[i], fmt::format("({}::{}).f{}", text, splitter(fields.size()), i)));
    }
    std::string condition = any_of(conditions);
    if (!condition.empty()) splitters_.insert(fields.size());
    return condition;
  }

  // Between its brackets, a range is spelled like a composite of two fields.
  std::string in_bounds(uint64_t subtype, const std::string& text) {
    return in_fields({{subtype}, {subtype}}, fmt::format("('(' || substring({} FROM {}) || ')')",
                                                         text, literal(R"(^\s*[[(](.*)[])]\s*$)")));
  }

  std::string splitter(size_t fields) const {
    return qualified(batch_.ledger().schema,
                     fmt::format("_waybill_fields_{}_{}", transaction_.assignment().job, fields));
  }

  Transaction& transaction_;
  const Batch& batch_;
  int aliases_ = 0;
  std::set<size_t> splitters_;
};

}  // namespace

void check_conversions(Transaction& transaction, const Batch& batch) {
  const Plan& plan = plan_of(transaction.assignment());
  for (const Column& column : plan.encoding.columns) {
    if (storage_of(column) == Storage::encoded) continue;
    LossFinder finder(transaction, batch);
    const std::string text = "s." + quote_name(column.name);
    const std::string loses = finder.loses(resolve_type(transaction, column.type), text);
    if (loses.empty()) continue;
    const Result changed =
        transaction.run(fmt::format("SAVEPOINT splitting; {} SELECT {} FROM {} s WHERE {} LIMIT 1",
                                    finder.make_splitters(), text, batch.stage(), loses));
    transaction.run("ROLLBACK TO splitting; RELEASE splitting");
    if (changed.rows() == 0) continue;
    throw Error(codes::invalid_value,
                fmt::format("{}, column {} ({}): {} would be rounded or cut. Mend the value, or "
                            "widen the column.",
                            printable(plan.encoding.source), quote(column.name),
                            printable(column.type), quote(changed.text(0, 0))));
  }
}

}  // namespace waybill::postgres
