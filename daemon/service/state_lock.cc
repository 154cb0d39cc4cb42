#include "daemon/service/state_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "common/error/error.h"
#include "common/os/state_directory.h"
#include "common/text/printable.h"

namespace waybill {

StateLock::StateLock(const std::filesystem::path& directory, int64_t patience_ms)
    : path_(directory) {
  make_state_directory(directory);
  const std::string name = printable(directory.native());
  directory_ = Descriptor(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw_errno("open the state directory " + name);

  constexpr int64_t kLookEveryMs = 5;
  for (int64_t waited = 0; flock(directory_.get(), LOCK_EX | LOCK_NB) != 0;
       waited += kLookEveryMs) {
    if (errno != EWOULDBLOCK) throw_errno("lock the state directory " + name);
    if (waited >= patience_ms) {
      throw Error(codes::daemon_running,
                  fmt::format("another daemon has the state directory {}. Stop it with `waybill "
                              "shutdown`, or use another directory.",
                              name));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kLookEveryMs));
  }

  const Descriptor file(
      openat(directory_.get(), kPidName, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const std::string pid = fmt::format("{}\n", getpid());
  if (!file || write(file.get(), pid.data(), pid.size()) < 0) {
    throw_errno(fmt::format("write {}/{}", name, kPidName));
  }
}

StateLock::~StateLock() { remove(kPidName); }

bool StateLock::has(const char* name) const {
  struct stat held{};
  struct stat named{};
  if (fstatat(directory_.get(), name, &held, 0) != 0 || stat((path_ / name).c_str(), &named) != 0) {
    return errno != ENOENT;
  }
  return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

void StateLock::remove(const char* name) const { unlinkat(directory_.get(), name, 0); }

}  // namespace waybill
