#include "tests/support/paths.h"

#include <cstdlib>
#include <filesystem>

// The build defines these macros for this file alone, so that the others compile to the same
// objects in any checkout.
namespace waybill::test {

std::string in_source(const std::string& path) { return SOURCE_DIR "/" + path; }
std::string in_build(const std::string& path) { return BUILD_DIR "/" + path; }

std::string test_program(const std::string& name) { return in_build("tests/bin/" + name); }
std::string shipped_program(const std::string& name) { return in_build("bin/" + name); }

std::string postgres_programs() {
  const char* const other = std::getenv("WAYBILL_TEST_POSTGRES_BIN");
  return other != nullptr ? other : POSTGRES_BIN;
}

std::string postgres_18_programs() {
  std::error_code missing;
  return std::filesystem::canonical(in_source("build-postgres/18/bin"), missing);
}

}  // namespace waybill::test
