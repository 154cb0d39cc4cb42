#include "tests/support/inputs.h"

#include <fmt/core.h>

#include <cstdlib>

#include "tests/support/paths.h"

namespace waybill::test {

std::string make_csv(int64_t rows, int64_t first_id) {
  std::string text = "id,name,amount,day\n";
  for (int64_t id = first_id; id < first_id + rows; ++id) {
    text += fmt::format("{0},name {0},{1}.{2:02},2024-01-{3:02}\n", id, id % 1000, id % 100,
                        id % 28 + 1);
  }
  return text;
}

std::filesystem::path shared_data() {
  if (const char* named = std::getenv("WAYBILL_TEST_DATA")) return std::filesystem::absolute(named);
  return std::filesystem::path(in_source("../shared/data")).lexically_normal();
}

}  // namespace waybill::test
