#include "worker/sqlite/stage_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/text/printable.h"

namespace waybill::sqlite {
namespace {

constexpr std::string_view kSuffix = ".waybill-stage";
// Leaves room in a file name for the job, the batch and the suffixes.
constexpr size_t kLongestPrefix = 160;

std::string stage_prefix(const std::string& target) {
  const std::string name = std::filesystem::path(target).filename();
  return (name.size() <= kLongestPrefix ? name : hash_bytes(name).hex()) + ".";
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

}  // namespace waybill::sqlite
