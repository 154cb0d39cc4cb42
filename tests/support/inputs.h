#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace waybill::test {

// A header `id,name,amount,day` and that many rows, with ids that count up from `first_id`:
//
//   7,name 7,7.07,2024-01-08
std::string make_csv(int64_t rows, int64_t first_id = 1);

// What sum(id) is for make_csv(rows).
inline int64_t sum_of_ids(int64_t rows) { return rows * (rows + 1) / 2; }

// The folder of public data sets, which are not part of the repository: WAYBILL_TEST_DATA, or
// ../shared/data beside the checkout.
std::filesystem::path shared_data();

}  // namespace waybill::test

#define SKIP_WITHOUT_SHARED_DATA()                              \
  if (!std::filesystem::exists(::waybill::test::shared_data())) \
  GTEST_SKIP() << "there are no data sets in " << ::waybill::test::shared_data()
