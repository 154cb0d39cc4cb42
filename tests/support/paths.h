#pragma once

#include <string>

namespace waybill::test {

// Absolute paths of things in the checkout and in its build folder.
std::string in_source(const std::string& path);
std::string in_build(const std::string& path);

// The path of waybill, waybilld or waybill-worker: with fault points armed, or as it ships.
std::string test_program(const std::string& name);
std::string shipped_program(const std::string& name);

// Such as initdb, which Debian keeps out of PATH.
std::string postgres_program(const std::string& name);

}  // namespace waybill::test
