#pragma once

#include <cstdint>
#include <filesystem>

#include "common/os/descriptor.h"

namespace waybill {

// Makes this process the one daemon of a state directory, for as long as it lives.
class StateLock {
 public:
  // Gives a daemon that is on its way out `patience_ms` to go. Throws `daemon_running`.
  StateLock(const std::filesystem::path& directory, int64_t patience_ms);
  StateLock(StateLock&&) = delete;
  ~StateLock();

  // Whether the directory is still at its path, with this file in it.
  bool has(const char* name) const;

  // Removes a file of this directory, and never one of a directory that has taken its place.
  void remove(const char* name) const;

 private:
  std::filesystem::path path_;
  Descriptor directory_;
};

}  // namespace waybill
