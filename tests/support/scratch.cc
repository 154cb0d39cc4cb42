#include "tests/support/scratch.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace waybill::test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string pattern = fs::canonical(fs::temp_directory_path()) / "waybill-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), pattern);
  }
  path_ = pattern;
  fs::permissions(path_, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

std::string write_file(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path.native());
  return path;
}

std::vector<std::string> files_under(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code vanished;
  for (fs::recursive_directory_iterator at(folder, vanished); at != end(at);
       at.increment(vanished)) {
    if (!at->is_directory(vanished)) names.push_back(at->path().lexically_relative(folder));
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace waybill::test
