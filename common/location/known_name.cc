#include "common/location/known_name.h"

#include <filesystem>

#include "common/location/source_format.h"

namespace waybill {

std::string known_name(const std::string& typed, const InputOptions& input) {
  if (!input.filename_column.empty()) return typed;
  const std::filesystem::path path(typed);
  std::filesystem::path name;
  for (const std::filesystem::path& folder : path.parent_path()) {
    if (folder.native().find('=') != std::string::npos) name /= folder;
  }
  return name / (named_compressed(typed) ? path.stem() : path.filename());
}

std::string known_name(const SourceSpec& file, const InputOptions& input) {
  const bool redirected = file.name == "standard input" && !file.path.empty();
  return known_name(redirected ? file.path : file.name, input);
}

bool reads_whole_files(const LoadRequest& request) {
  return !request.follow && !request.sources.empty() && !request.sources[0].stream &&
         !request.sources[0].database;
}

}  // namespace waybill
