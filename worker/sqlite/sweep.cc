#include "worker/sqlite/sweep.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include "common/sqlite/database.h"
#include "common/text/printable.h"
#include "worker/sqlite/stage_file.h"

namespace waybill::sqlite {
namespace {

constexpr std::string_view kJournalSuffix = "-journal";

// Each stage's path and job. A rollback journal stands for its stage, which may be gone.
std::map<std::string, std::string> list_stages(const std::string& target) {
  const std::filesystem::path folder = std::filesystem::path(target).parent_path();
  std::map<std::string, std::string> stages;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename();
    if (name.ends_with(kJournalSuffix)) name.resize(name.size() - kJournalSuffix.size());
    if (const auto job = stage_job(target, name)) stages[folder / name] = *job;
  }
  if (error) {
    errno = error.value();
    throw_errno("list " + printable(folder.native()));
  }
  return stages;
}

// For the report only, so it takes no lock and a stage that cannot be read has no table.
std::string staged_table(const std::string& path) {
  try {
    Database stage(file_uri(path, "immutable=1"), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, path);
    Statement row = stage.query("SELECT table_name FROM _waybill_stage");
    return row.step() ? row.text(0) : "";
  } catch (const Error&) {
    return {};
  }
}

// Nothing if the file is gone, is no regular file, or is another user's to sweep.
std::optional<SweptStage> sweep_stage(const std::string& path, const std::string& job,
                                      const Sweep& task) {
  constexpr int kFlags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const std::string name = name_exists(path) ? path : path + std::string(kJournalSuffix);
  const Descriptor file(open(name.c_str(), kFlags));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};

  SweptStage stage{.name = std::filesystem::path(path).filename(),
                   .job = job,
                   .table = staged_table(path),
                   .silent_ms = silence_ms(status)};
  // The lock is held until the stage is gone, so an importer that comes now finds it lost.
  stage.live = flock(file.get(), LOCK_EX | LOCK_NB) != 0;
  const bool ended = std::ranges::find(task.ended_jobs, job) != task.ended_jobs.end();
  stage.removed = !stage.live && (ended || stage.silent_ms >= task.older_than);
  if (stage.removed && !task.dry_run) remove_stage(path);
  return stage;
}

}  // namespace

Swept sweep_stages(const Assignment& assignment, const Sweep& task) {
  Swept swept;
  for (const auto& [path, job] : list_stages(assignment.request.target.path)) {
    if (job == assignment.job) continue;
    if (auto stage = sweep_stage(path, job, task)) swept.stages.push_back(std::move(*stage));
  }
  return swept;
}

}  // namespace waybill::sqlite
