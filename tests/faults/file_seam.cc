// The seam to the disk in the programs in build/tests/bin. These definitions take the place of the
// C library's, for libsqlite3 too. Each write to a regular file is a hit of the point `file.write`
// and fails with ENOSPC if that triggers; each sync is a hit of `file.sync` and fails with EIO.
// Standard streams, shared memory, the log and the pid file are left alone.

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>

#include "common/fault/fault.h"

namespace {

bool durable(int descriptor) {
  struct stat status{};
  if (descriptor <= STDERR_FILENO || fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
    return false;
  }
  std::error_code nameless;
  const std::string path =
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), nameless);
  return !path.starts_with("/memfd:") && !path.starts_with("/proc/") &&
         path.find("/waybilld.") == std::string::npos;
}

bool fails(int descriptor, const char* point, int error) {
  const int before = errno;
  const bool triggered = durable(descriptor) && waybill::fault::point(point);
  errno = triggered ? error : before;
  return triggered;
}

bool write_fails(int descriptor) { return fails(descriptor, "file.write", ENOSPC); }
bool sync_fails(int descriptor) { return fails(descriptor, "file.sync", EIO); }

}  // namespace

// The definition that this file hides: a sanitizer's, or the C library's.
#define HIDDEN(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

extern "C" {

ssize_t write(int descriptor, const void* bytes, size_t size) {
  static const auto hidden = HIDDEN(write);
  return write_fails(descriptor) ? -1 : hidden(descriptor, bytes, size);
}

ssize_t writev(int descriptor, const iovec* parts, int count) {
  static const auto hidden = HIDDEN(writev);
  return write_fails(descriptor) ? -1 : hidden(descriptor, parts, count);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return pwrite64(descriptor, bytes, size, offset);
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  static const auto hidden = HIDDEN(pwrite64);
  return write_fails(descriptor) ? -1 : hidden(descriptor, bytes, size, offset);
}

int fsync(int descriptor) {
  static const auto hidden = HIDDEN(fsync);
  return sync_fails(descriptor) ? -1 : hidden(descriptor);
}

int fdatasync(int descriptor) {
  static const auto hidden = HIDDEN(fdatasync);
  return sync_fails(descriptor) ? -1 : hidden(descriptor);
}

}  // extern "C"

// A signal handler may make the first write, and must not be the one to call dlsym.
[[gnu::constructor]] static void find_hidden_write() {
  [[maybe_unused]] const ssize_t refused = write(-1, "", 0);
}
