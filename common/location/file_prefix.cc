#include "common/location/file_prefix.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <span>
#include <sstream>

#include "common/os/descriptor.h"

namespace waybill {

std::optional<std::vector<FilePrefix>> parse_prefixes(std::string_view text) {
  std::vector<FilePrefix> prefixes;
  std::istringstream words{std::string(text)};
  while (!(words >> std::ws).eof()) {
    uint64_t size = 0;
    std::string hash;
    if (!(words >> size) || words.get() != ':' || !(words >> hash) || hash.size() != 32 ||
        hash.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return std::nullopt;
    }
    prefixes.push_back({.size = size, .hash = Hash::from_hex(hash)});
  }
  std::ranges::sort(prefixes, {}, &FilePrefix::size);
  return prefixes;
}

std::string note_ends(const std::string& pattern, size_t most) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  std::string text;
  if (found.gl_pathc > most) return text;
  for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
    struct stat status{};
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) continue;
    const Descriptor file(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::string end(std::min<uint64_t>(status.st_size, kEndBytes), '\0');
    const auto count = static_cast<ssize_t>(end.size());
    if (pread(file.get(), end.data(), end.size(), status.st_size - count) != count) continue;
    text += fmt::format("{}:{} ", status.st_size, hash_bytes(end).hex());
  }
  return text;
}

}  // namespace waybill
