#include "worker/postgres/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "common/text/printable.h"
#include "worker/publish/merged_rows.h"
#include "worker/target/modes.h"

namespace waybill::postgres {
namespace {

// Spells a row that `select` finds as (a, b)=(1, x). Under a bare LIMIT the planner would count on
// an early hit, and there is seldom any.
std::optional<std::string> find_key(Transaction& transaction, const Names& key,
                                    const std::string& select) {
  const Result found =
      transaction.run(fmt::format("WITH found AS MATERIALIZED ({}) TABLE found LIMIT 1", select));
  if (found.rows() == 0) return std::nullopt;
  int column = 0;
  return fmt::format("({})=({})", join(key, ", ", std::identity()),
                     join(key, ", ", [&](const std::string&) { return found.text(0, column++); }));
}

std::string table_values(const Names& columns) {
  return join(columns, ", ", [](const std::string& name) { return "t." + quote_name(name); });
}

// A key with a NULL equals no other.
std::optional<std::string> find_duplicate(Transaction& transaction, const Batch& batch,
                                          const Names& key) {
  const Plan& plan = plan_of(transaction.assignment());
  const auto value = [&](const std::string& name) { return staged_value(plan, name); };
  return find_key(transaction, key,
                  fmt::format("SELECT {0} FROM {1} s WHERE ROW({0}) IS NOT NULL"
                              " GROUP BY {0} HAVING count(*) > 1",
                              join(key, ", ", value), batch.stage()));
}

// Conditions on `t`, each of which says that a row that will be there afterwards refers to it.
Names referrals(const Plan& plan, const Batch& batch, const Reference& reference) {
  const auto refers = [&](const auto& value) {
    size_t at = 0;
    return join(reference.columns, " AND ", [&](const std::string& name) {
      const auto& [before, after] = reference.comparisons[at];
      return fmt::format("t.{}{}{}{}", quote_name(reference.key[at++]), before, value(name), after);
    });
  };
  const std::string as_stored =
      refers([](const std::string& name) { return "r." + quote_name(name); });
  if (!reference.from_itself) {
    return {fmt::format("EXISTS (SELECT FROM {} r WHERE {})", reference.referrer, as_stored)};
  }
  Names conditions;
  if (plan.encoding.window) {
    conditions.push_back(fmt::format("EXISTS (SELECT FROM {} r WHERE {} AND ({}) IS NOT TRUE)",
                                     table_of(plan), as_stored, in_scope(plan, "r")));
  }
  if (supplies(plan, reference.columns)) {
    conditions.push_back(fmt::format(
        "EXISTS (SELECT FROM {} r WHERE {})", batch.stage(),
        refers([&](const std::string& name) { return staged_value(plan, name, "r"); })));
  }
  return conditions;
}

struct Orphaning {
  const Reference* reference;
  std::string key;
};

// A referenced key survives if its row has a partner, and the partner does not change it.
std::optional<Orphaning> find_orphaning(Transaction& transaction, const Batch& batch,
                                        const HeldTable& table, const Names& key) {
  const Plan& plan = plan_of(transaction.assignment());
  for (const Reference& reference : table.references) {
    if (!reference.readable || reference.temporal) continue;
    Names kept = key;
    for (const std::string& name : reference.key) {
      if (find_column(plan, name) && std::ranges::count(key, name) == 0) kept.push_back(name);
    }
    const std::string vanishes = key.empty() ? "true"
                                             : fmt::format("NOT EXISTS (SELECT FROM {} s WHERE {})",
                                                           batch.stage(), same_key(plan, kept));
    for (const std::string& referred : referrals(plan, batch, reference)) {
      const auto lost = find_key(
          transaction, reference.key,
          fmt::format("SELECT {} FROM {} WHERE {} AND {} AND {}", table_values(reference.key),
                      rows_of(plan, table.definition), in_scope(plan), vanishes, referred));
      if (lost) return Orphaning{&reference, *lost};
    }
  }
  return std::nullopt;
}

}  // namespace

// The smallest sample that the server takes is enough to choose a join by.
void analyze_stage(Transaction& transaction, const Batch& batch, const Names& key) {
  transaction.run(fmt::format("SET LOCAL default_statistics_target = 1; ANALYZE {} ({})",
                              batch.stage(), name_list(key)));
}

void check_duplicates(Transaction& transaction, const Batch& batch) {
  const Assignment& assignment = transaction.assignment();
  if (chooses_rows(assignment.request.table)) return;  // They have been dropped.
  if (const auto twice =
          find_duplicate(transaction, batch, plan_of(assignment).merge_key.columns)) {
    refuse_duplicate_key(assignment, *twice);
  }
}

// An index on a converted type may have an equality other than the type's own.
bool enforces_merge_key(Transaction& transaction, uint64_t table) {
  const Plan& plan = plan_of(transaction.assignment());
  const auto is_encoded = [&](const std::string& name) {
    return plan.routes[find_column(plan, name).value()].cast.empty();
  };
  return std::ranges::any_of(find_usable_keys(transaction, table, plan), [&](const UniqueKey& key) {
    return std::ranges::is_permutation(key.columns, plan.merge_key.columns) &&
           std::ranges::all_of(key.columns, is_encoded);
  });
}

Names choose_key(Transaction& transaction, const Batch& batch, const HeldTable& table) {
  const Plan& plan = plan_of(transaction.assignment());
  std::vector<UniqueKey> keys = find_usable_keys(transaction, table.oid, plan);
  if (keys.empty()) keys.emplace_back();
  std::optional<Orphaning> first;
  for (const UniqueKey& key : keys) {
    if (!key.columns.empty()) {
      analyze_stage(transaction, batch, key.columns);
      // An UPDATE would take one of the two rows and say nothing.
      if (const auto twice = find_duplicate(transaction, batch, key.columns)) {
        throw Error(codes::constraint_violation,
                    fmt::format("{} has the key {} more than once, which breaks the constraint {} "
                                "of the table {}. Nothing was published. Mend the input.",
                                printable(plan.encoding.source), printable(*twice), quote(key.name),
                                quote(plan.display)));
      }
    }
    const auto orphaning = find_orphaning(transaction, batch, table, key.columns);
    if (!orphaning) return key.columns;
    if (!first) first = orphaning;
  }
  const Orphaning& lost = first.value();
  refuse_referenced(transaction.assignment(), lost.key, lost.reference->display,
                    lost.reference->constraint);
}

void check_identities(Transaction& transaction, const Batch& batch, const Definition& definition,
                      const Names& key) {
  const Plan& plan = plan_of(transaction.assignment());
  for (const std::string& name : definition.always_identity) {
    if (key.empty() || !find_column(plan, name) || std::ranges::count(key, name) > 0) continue;
    const auto differs =
        find_key(transaction, key,
                 fmt::format("SELECT {} FROM {} JOIN {} s ON {} WHERE {} AND NOT {}",
                             table_values(key), rows_of(plan, definition), batch.stage(),
                             same_key(plan, key), in_scope(plan), same_key(plan, {name})));
    if (!differs) continue;
    throw Error(codes::constraint_violation,
                fmt::format("{} gives the row {} of the table {} another value in {}, which is "
                            "GENERATED ALWAYS AS IDENTITY and cannot be updated. Nothing was "
                            "published. Mend the value, or leave the column out with --exclude.",
                            printable(plan.encoding.source), printable(*differs),
                            quote(plan.display), quote(name)));
  }
}

}  // namespace waybill::postgres
