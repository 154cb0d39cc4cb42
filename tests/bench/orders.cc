#include "tests/bench/orders.h"

#include <fmt/os.h>

#include <array>
#include <random>
#include <string>

namespace waybill::bench {
namespace {

constexpr std::array kStates{"OPEN", "PACKED", "SHIPPED", "RETURNED"};
constexpr std::array kCarriers{"ROAD", "RAIL", "SEA", "AIR", "PARCEL"};
constexpr std::array kWords{"crate", "sealed", "north", "gate",  "urgent", "weighed", "customs",
                            "late",  "ramp",   "cold",  "spare", "signed", "return",  "berth"};

}  // namespace

void write_orders(const std::filesystem::path& path, uint64_t rows) {
  std::mt19937_64 random(1);
  const auto below = [&](uint64_t limit) { return random() % limit; };
  const auto pick = [&](const auto& words) { return words[below(words.size())]; };
  fmt::ostream file = fmt::output_file(path.native());
  // One draw to a statement, since the order in which arguments are evaluated is not fixed.
  const auto integer = [&](uint64_t most) { file.print("{},", below(most) + 1); };
  const auto decimal = [&](uint64_t limit) {
    const uint64_t cents = below(limit * 100);
    file.print("{}.{:02},", cents / 100, cents % 100);
  };
  const auto date = [&] {
    const uint64_t day = below(uint64_t{3} * 12 * 28);
    file.print("{}-{:02}-{:02},", 2023 + day / 28 / 12, day / 28 % 12 + 1, day % 28 + 1);
  };

  file.print(
      "id,customer,product,quantity,price,weight,rebate,duty,ordered,shipped,due,state,carrier,"
      "note\n");
  for (uint64_t id = 1; id <= rows; ++id) {
    file.print("{},", id);
    for (const uint64_t most : {500'000, 20'000, 99}) integer(most);
    for (const uint64_t limit : {90'000, 800, 1, 50}) decimal(limit);
    for (int count = 0; count < 3; ++count) date();
    file.print("{},", pick(kStates));
    file.print("{},", pick(kCarriers));
    std::string note = pick(kWords);
    for (uint64_t more = below(7); more > 0; --more) note.append(" ").append(pick(kWords));
    if (below(20) == 0) note = fmt::format("\"{}, see \"\"terms\"\"\"", note);
    file.print("{}\n", note);
  }
}

}  // namespace waybill::bench
