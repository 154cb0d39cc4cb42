#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace waybill::test {

// A new folder under TMPDIR, removed with all that it holds. Other users may pass through it.
class Scratch {
 public:
  Scratch();
  Scratch(Scratch&&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Empty if the file is missing.
std::string read_file(const std::filesystem::path& path);

// Replaces the file's content, making its folder if need be. Returns the path.
std::string write_file(const std::filesystem::path& path, std::string_view content);

// The files at any depth below a folder, relative to it and sorted. None if it is missing.
std::vector<std::string> files_under(const std::filesystem::path& folder);

}  // namespace waybill::test
