#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "common/protocol/worker_messages.h"
#include "worker/target/stage_file.h"

// A stage as a file: TARGET.JOB-BATCH.waybill-stage, beside the target. StageFile's locks stand
// on it beside SQLite's. Closing a StageFile drops this process's SQLite locks on the file, so it
// must outlive every transaction.
namespace waybill::sqlite {

// What SQLite gives a new database, before the umask.
inline constexpr mode_t kDatabaseMode = 0644;

std::string stage_path(const Assignment& assignment);

// The job whose stage a file beside `target` is, to go by its name.
std::optional<std::string> stage_job(const std::string& target, std::string_view file_name);

// Removes the stage and its rollback journal, if they are there.
void remove_stage(const std::string& path);

// For SQLite, with `parameters` such as mode=ro.
std::string file_uri(const std::string& path, std::string_view parameters);

}  // namespace waybill::sqlite
