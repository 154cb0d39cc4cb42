#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/descriptor.h"
#include "common/protocol/worker_messages.h"

// A stage as a file: TARGET.JOB-BATCH.waybill-stage, beside the target. Two locks of our own stand
// on it beside SQLite's: a shared flock says that an importer has it, and a lock on its first byte
// that one is publishing, opening or settling it. Both end with their process.
namespace waybill::sqlite {

// What SQLite gives a new database, before the umask.
inline constexpr mode_t kDatabaseMode = 0644;

std::string stage_path(const Assignment& assignment);

// The job whose stage a file beside `target` is, to go by its name.
std::optional<std::string> stage_job(const std::string& target, std::string_view file_name);

// Removes the stage and its rollback journal, if they are there.
void remove_stage(const std::string& path);

// Makes the names in the folder of `path` durable.
void sync_folder(const std::string& path);

// True if the name is taken, even by a dangling link.
bool name_exists(const std::string& path);

// For SQLite, with `parameters` such as mode=ro.
std::string file_uri(const std::string& path, std::string_view parameters);

// Closing one drops this process's SQLite locks on the file, so it must outlive every transaction.
class StageFile {
 public:
  // Nothing if there is no such file.
  static std::optional<StageFile> open(const std::string& path);
  static StageFile create(const std::string& path, mode_t mode);

  const std::string& path() const { return path_; }
  // The path still leads to this file.
  bool in_place() const;
  // It has a second name, so it may be somebody's database by now and must not be written.
  bool linked() const;
  uint64_t bytes() const;

  void start_writeback() const;
  // Removes the stage if this fails, since a second try could succeed with pages lost.
  void sync() const;

 private:
  friend class StageLock;
  StageFile(std::string path, Descriptor file);

  std::string path_;
  Descriptor file_;
};

// Waits out whoever is publishing, opening or settling the stage, such as a killed worker that has
// not died yet. Throws `lock_timeout`.
class StageLock {
 public:
  StageLock(const StageFile& file, uint64_t timeout_ms);
  StageLock(StageLock&&) = delete;
  ~StageLock();

 private:
  int file_;
};

}  // namespace waybill::sqlite
