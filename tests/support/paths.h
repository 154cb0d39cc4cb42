#pragma once

#include <string>

namespace waybill::test {

// Absolute paths of things in the checkout and in its build folder.
std::string in_source(const std::string& path);
std::string in_build(const std::string& path);

// The path of waybill, waybilld or waybill-worker: with fault points armed, or as it ships.
std::string test_program(const std::string& name);
std::string shipped_program(const std::string& name);

// The folder of initdb and the rest, which Debian keeps out of PATH. WAYBILL_TEST_POSTGRES_BIN may
// name another version's.
std::string postgres_programs();
inline std::string postgres_program(const std::string& name) {
  return postgres_programs() + '/' + name;
}

// The same of PostgreSQL 18, where deploy/setup.sh has installed it, and otherwise empty.
std::string postgres_18_programs();
inline constexpr const char* kNoPostgres18 =
    "PostgreSQL 18 is not in build-postgres/18; deploy/test.sh installs it with micromamba";

}  // namespace waybill::test
