#include "worker/sqlite/stage_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <thread>

#include "common/text/printable.h"

namespace waybill::sqlite {
namespace {

constexpr std::string_view kSuffix = ".waybill-stage";
// Leaves room in a file name for the job, the batch and the suffixes.
constexpr size_t kLongestPrefix = 160;
constexpr std::chrono::milliseconds kLockPoll{5};

std::string stage_prefix(const std::string& target) {
  const std::string name = std::filesystem::path(target).filename();
  return (name.size() <= kLongestPrefix ? name : hash_bytes(name).hex()) + ".";
}

struct stat status_of(const Descriptor& file, const std::string& path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw_errno("look at " + printable(path));
  return status;
}

bool set_first_byte_lock(int file, int type) {
  struct flock lock{};
  lock.l_type = static_cast<decltype(lock.l_type)>(type);
  lock.l_len = 1;
  return fcntl(file, F_OFD_SETLK, &lock) == 0;
}

}  // namespace

std::string stage_path(const Assignment& assignment) {
  const std::string& target = assignment.request.target.path;
  return std::filesystem::path(target).replace_filename(
      fmt::format("{}{}-{}{}", stage_prefix(target), assignment.job, assignment.batch, kSuffix));
}

std::optional<std::string> stage_job(const std::string& target, std::string_view file_name) {
  const std::string prefix = stage_prefix(target);
  if (!file_name.starts_with(prefix)) return {};
  file_name.remove_prefix(prefix.size());
  if (!file_name.ends_with(kSuffix)) return {};
  file_name.remove_suffix(kSuffix.size());
  const size_t dash = file_name.find_last_not_of("0123456789");
  // With a dot it is the stage of another target, whose name starts like this one's.
  if (dash == std::string_view::npos || file_name[dash] != '-' ||
      file_name.find('.') != std::string_view::npos) {
    return {};
  }
  return std::string(file_name.substr(0, dash));
}

// The journal goes last: without it, a stage that was cut off in a commit could look sound.
void remove_stage(const std::string& path) {
  for (const std::string& name : {path, path + "-journal"}) {
    if (unlink(name.c_str()) != 0 && errno != ENOENT) throw_errno("remove " + printable(name));
  }
}

void sync_folder(const std::string& path) {
  const std::string name = std::filesystem::path(path).parent_path();
  const Descriptor folder(::open(name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder || fsync(folder.get()) != 0) throw_errno("sync " + printable(name));
}

bool name_exists(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
    throw_errno("look at " + printable(path));
  }
  return false;
}

std::string file_uri(const std::string& path, std::string_view parameters) {
  std::string uri = "file://";
  for (const char letter : path) {
    // Bytes beyond ASCII are escaped too, or a UTF-16 connection would convert them.
    const auto byte = static_cast<uint8_t>(letter);
    const bool plain = byte < 0x80 && letter != '%' && letter != '?' && letter != '#';
    uri += plain ? std::string(1, letter) : fmt::format("%{:02x}", byte);
  }
  return fmt::format("{}?{}", uri, parameters);
}

StageFile::StageFile(std::string path, Descriptor file)
    : path_(std::move(path)), file_(std::move(file)) {
  if (flock(file_.get(), LOCK_SH) != 0) throw_errno("lock " + printable(path_));
}

std::optional<StageFile> StageFile::open(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC));
  if (file) return StageFile(path, std::move(file));
  if (errno != ENOENT) throw_errno("open " + printable(path));
  return {};
}

StageFile StageFile::create(const std::string& path, mode_t mode) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw_errno("create " + printable(path));
  return {path, std::move(file)};
}

bool StageFile::in_place() const {
  const struct stat held = status_of(file_, path_);
  struct stat named{};
  return lstat(path_.c_str(), &named) == 0 && named.st_dev == held.st_dev &&
         named.st_ino == held.st_ino;
}

bool StageFile::linked() const { return status_of(file_, path_).st_nlink > 1; }

uint64_t StageFile::bytes() const { return status_of(file_, path_).st_size; }

// Only a hint: whatever goes wrong, sync() reports.
void StageFile::start_writeback() const {
  sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void StageFile::sync() const {
  if (fsync(file_.get()) == 0) return;
  const int cause = errno;
  unlink(path_.c_str());
  errno = cause;
  throw_errno("sync " + printable(path_));
}

StageLock::StageLock(const StageFile& file, uint64_t timeout_ms) : file_(file.file_.get()) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(timeout_ms);
  while (!set_first_byte_lock(file_, F_WRLCK)) {
    if (errno != EAGAIN && errno != EACCES) throw_errno("lock " + printable(file.path()));
    if (std::chrono::steady_clock::now() >= deadline) {
      throw Error(codes::lock_timeout,
                  fmt::format("an earlier worker of this job still holds {}. Let it end, then run "
                              "the load again.",
                              printable(file.path())));
    }
    std::this_thread::sleep_for(kLockPoll);
  }
}

StageLock::~StageLock() { set_first_byte_lock(file_, F_UNLCK); }

}  // namespace waybill::sqlite
