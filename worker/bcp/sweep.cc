#include "worker/bcp/sweep.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include "common/text/printable.h"
#include "worker/bcp/directory.h"
#include "worker/bcp/stage.h"

namespace waybill::bcp {
namespace {

// The name of each stage, and of the file that stands for it: its receipts, or else any part.
std::map<std::string, std::string> list_stage_files(const std::string& directory) {
  std::map<std::string, std::string> stages;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const size_t suffix = name.find(kStageSuffix);
    if (!name.starts_with('.') || suffix == std::string::npos || name.find('-') > suffix) continue;
    std::string& first = stages[name.substr(0, suffix + kStageSuffix.size())];
    if (first.empty() || name < first) first = name;
  }
  if (error && error.value() != ENOENT) {
    errno = error.value();
    throw_errno("list " + printable(directory));
  }
  return stages;
}

}  // namespace

Swept sweep_stages(const Assignment& assignment, const Sweep& task) {
  const std::filesystem::path directory = assignment.request.target.path;
  Swept swept;
  for (const auto& [name, file_name] : list_stage_files(directory)) {
    const std::string job = name.substr(1, name.rfind('-', name.find(kStageSuffix)) - 1);
    const std::string path = directory / file_name;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status{};
    // It may be gone by now, or be another user's to sweep.
    if (job == assignment.job || !file || fstat(file.get(), &status) != 0 ||
        !S_ISREG(status.st_mode)) {
      continue;
    }
    SweptStage& stage = swept.stages.emplace_back(
        SweptStage{.name = name,
                   .job = job,
                   .table = file_name == name ? staged_table({file.get(), path}) : "",
                   .silent_ms = silence_ms(status)});
    // The lock is held until the stage is gone, so an importer that comes now finds it lost.
    stage.live = flock(file.get(), LOCK_EX | LOCK_NB) != 0;
    const bool ended = std::ranges::count(task.ended_jobs, job) != 0;
    stage.removed = !stage.live && (ended || stage.silent_ms >= task.older_than);
    if (!stage.removed || task.dry_run) continue;
    // A publication that was cut off is concluded while its stage can still bear witness.
    const Directory held(assignment);
    remove_stage(directory / name);
  }
  return swept;
}

}  // namespace waybill::bcp
