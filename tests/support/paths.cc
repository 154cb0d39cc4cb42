#include "tests/support/paths.h"

// The build defines these macros for this file alone, so that the others compile to the same
// objects in any checkout.
namespace waybill::test {

std::string in_source(const std::string& path) { return SOURCE_DIR "/" + path; }
std::string in_build(const std::string& path) { return BUILD_DIR "/" + path; }

std::string test_program(const std::string& name) { return in_build("tests/bin/" + name); }
std::string shipped_program(const std::string& name) { return in_build("bin/" + name); }
std::string postgres_program(const std::string& name) { return POSTGRES_BIN "/" + name; }

}  // namespace waybill::test
