#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

#include "common/os/descriptor.h"

// For targets that stage in a file. Two locks stand on it: a shared flock says that an importer has
// it, and a lock on its first byte that one is publishing, opening or settling it. Both end with
// their process.
namespace waybill {

// Rows that are not yet published are nobody else's to read.
inline constexpr mode_t kStageMode = 0600;

// Gives a staged file the mode that it is published with.
void set_mode(int descriptor, const std::string& path, mode_t mode);

// Makes the names in the folder of `path` durable.
void sync_folder(const std::string& path);

// True if the name is taken, even by a dangling link.
bool name_exists(const std::string& path);

// How long ago a file was written, in milliseconds.
uint64_t silence_ms(const struct stat& status);

class StageFile {
 public:
  // Nothing if there is no such file.
  static std::optional<StageFile> open(const std::string& path);
  static StageFile create(const std::string& path);

  const std::string& path() const { return path_; }
  int descriptor() const { return file_.get(); }
  // The path still leads to this file.
  bool in_place() const;
  // It has a second name, so it may be somebody's database by now and must not be written.
  bool linked() const;
  uint64_t bytes() const;

  void start_writeback() const;
  // Removes the stage if this fails, since a second try could succeed with pages lost.
  void sync() const;

 private:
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

}  // namespace waybill
