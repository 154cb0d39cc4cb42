#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/protocol/worker_messages.h"

// The rules of a ledger, for the targets that keep one in tables of a server.
namespace waybill {

struct BatchRecord {
  uint64_t fence = 0;
  uint32_t generation = 0;
  bool stage_intact = false;  // Neither dropped, emptied nor made anew since it was recorded.
  bool complete = false;      // A survey under this fence has noted that it found every receipt.
  std::optional<Publication> published;
};

// A publication's warnings as the text of one column, and back.
std::string join_warnings(const std::vector<std::string>& warnings);
std::vector<std::string> split_warnings(const std::string& text);

[[noreturn]] void throw_stage_lost(std::string_view stage, std::string_view why);

// Throws `stage_lost` unless the stage is the one that was opened with this fence.
void check_record(std::string_view stage, const std::optional<BatchRecord>& record, uint64_t fence);

// Refuses a stage that does not hold the `expected` rows. If it has had no other audit, this is it.
void check_staged_rows(const Assignment& assignment, std::string_view stage, uint64_t staged,
                       uint64_t expected);

// Whether a sweep is to remove a stage that no importer holds. `journal` is that of its job.
bool is_due(const SweptStage& stage, std::string_view journal, const Assignment& assignment,
            const Sweep& task);

}  // namespace waybill
