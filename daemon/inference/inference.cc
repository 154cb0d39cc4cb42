#include "daemon/inference/inference.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>

#include "daemon/inference/column_evidence.h"
#include "daemon/inference/verdict.h"

namespace waybill {

struct Inference::State {
  SourceHeading heading;
  InputOptions options;
  std::vector<ColumnEvidence> evidence;
  std::vector<size_t> unsettled;  // The columns that are still worth looking at.

  std::vector<Verdict> judge(bool whole) const {
    const MarkChoice choice = choose_mark(evidence, options.decimal_mark, heading.comma_separated);
    std::vector<Verdict> verdicts;
    verdicts.reserve(evidence.size());
    for (size_t i = 0; i < evidence.size(); ++i) {
      verdicts.push_back(judge_column(heading.headers[i], evidence[i], choice, whole));
    }
    return verdicts;
  }
};

Inference::Inference(const SourceHeading& heading, const InputOptions& options)
    : state_(std::make_unique<State>(State{.heading = heading, .options = options})) {
  state_->evidence.assign(heading.headers.size(), ColumnEvidence(options.date_order));
  state_->unsettled.resize(heading.headers.size());
  std::iota(state_->unsettled.begin(), state_->unsettled.end(), size_t{0});
}

Inference::~Inference() = default;

// A column at a time, so that the branches for its type predict well.
void Inference::observe(std::span<const Row> rows) {
  for (const size_t column : state_->unsettled) {
    ColumnEvidence& evidence = state_->evidence[column];
    for (const Row& row : rows) {
      const Cell cell = row.cells[column];
      if (!cell.null()) evidence.observe(row.value(cell), row.line);
      if (evidence.settled()) break;
    }
  }
  std::erase_if(state_->unsettled,
                [&](size_t column) { return state_->evidence[column].settled(); });
}

std::vector<SourceColumn> Inference::columns(bool whole) const {
  std::vector<SourceColumn> columns;
  for (Verdict& verdict : state_->judge(whole)) {
    SourceColumn& column = columns.emplace_back(std::move(verdict.column));
    if (!state_->options.all_text) continue;
    column.rule.type = {};
    column.has_values = true;  // No later value can ask for another type.
    column.reason = "--all-text";
    column.hints.clear();
  }
  return columns;
}

bool Inference::in_doubt() const {
  return !state_->options.all_text && std::ranges::any_of(state_->judge(false), &Verdict::in_doubt);
}

}  // namespace waybill
