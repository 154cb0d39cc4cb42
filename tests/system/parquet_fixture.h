#pragma once

#include <filesystem>

#include "tests/system/load_fixture.h"

namespace waybill::test {

class ParquetFixture : public LoadFixture {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(test_program("waybill-parquet")))
      GTEST_SKIP() << "this build has no Apache Arrow";
  }

  // Writes that sample of tests/parquet/write_sample.cc, and returns its path.
  std::string sample(const std::string& name, const std::string& file = "", Arguments keys = {}) {
    const std::filesystem::path path = sandbox.path(file.empty() ? name + ".parquet" : file);
    create_directories(path.parent_path());
    keys.insert(keys.begin(), {in_build("tests/write-parquet-sample"), name, path});
    output_of(keys);
    return path;
  }

  Json load_as(const std::string& table, const std::string& path, Arguments flags = {},
               int status = 0) {
    flags.insert(flags.begin(), {"load", path, target->url(), "--table", table});
    return sandbox.json(flags, status);
  }
};

}  // namespace waybill::test
