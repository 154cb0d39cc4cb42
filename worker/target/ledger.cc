#include "worker/target/ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "common/text/printable.h"

namespace waybill {

// A warning is printable, so it holds no line break.
std::string join_warnings(const std::vector<std::string>& warnings) {
  std::string text;
  for (const std::string& warning : warnings) text += warning + '\n';
  return text;
}

std::vector<std::string> split_warnings(const std::string& text) {
  std::vector<std::string> warnings;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) warnings.push_back(line);
  return warnings;
}

void throw_stage_lost(std::string_view stage, std::string_view why) {
  throw Error(codes::stage_lost,
              fmt::format("the stage {} {}. Leave Waybill's tables alone while it loads, and load "
                          "again.",
                          printable(stage), why));
}

void check_record(std::string_view stage, const std::optional<BatchRecord>& record,
                  uint64_t fence) {
  if (!record) throw_stage_lost(stage, "is no longer in the ledger");
  if (record->fence != fence) throw_stage_lost(stage, "has been fenced off by a later attempt");
  if (!record->stage_intact) throw_stage_lost(stage, "was dropped, emptied or made anew");
}

void check_staged_rows(const Assignment& assignment, std::string_view stage, uint64_t staged,
                       uint64_t expected) {
  if (staged == expected) return;
  const std::string why = fmt::format("holds {} rows where {} were read", staged, expected);
  if (assignment.request.verify != Verify::count) throw_stage_lost(stage, why);
  throw Error(codes::digest_mismatch,
              fmt::format("the stage {} {}. Nothing was published. Find what else writes to it, "
                          "and load again.",
                          printable(stage), why));
}

bool is_due(const SweptStage& stage, std::string_view journal, const Assignment& assignment,
            const Sweep& task) {
  return stage.silent_ms >= task.older_than ||
         (journal == assignment.journal && std::ranges::count(task.ended_jobs, stage.job) > 0);
}

}  // namespace waybill
