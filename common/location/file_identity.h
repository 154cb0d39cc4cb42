#pragma once

#include <sys/stat.h>

#include "common/model/request.h"

namespace waybill {

inline FileIdentity identify(const struct stat& status) {
  return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size),
          (status.st_mtim.tv_sec * int64_t{1'000'000'000}) + status.st_mtim.tv_nsec};
}

inline int64_t changed_ns(const struct stat& status) {
  return (status.st_ctim.tv_sec * int64_t{1'000'000'000}) + status.st_ctim.tv_nsec;
}

}  // namespace waybill
