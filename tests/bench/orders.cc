#include "tests/bench/orders.h"

#include <fmt/format.h>
#include <fmt/os.h>

#include <array>
#include <random>
#include <string>

namespace waybill::bench {
namespace {

constexpr std::array kColumns{"id",     "customer", "product", "quantity", "price",
                              "weight", "rebate",   "duty",    "ordered",  "shipped",
                              "due",    "state",    "carrier", "note"};
constexpr size_t kNumberColumns = 8;
constexpr std::array kStates{"OPEN", "PACKED", "SHIPPED", "RETURNED"};
constexpr std::array kCarriers{"ROAD", "RAIL", "SEA", "AIR", "PARCEL"};
constexpr std::array kWords{"crate", "sealed", "north", "gate",  "urgent", "weighed", "customs",
                            "late",  "ramp",   "cold",  "spare", "signed", "return",  "berth"};

using Order = std::array<std::string, kColumns.size()>;

Order make_order(uint64_t id, std::mt19937_64& random, Spelled spelled) {
  const auto below = [&](uint64_t limit) { return random() % limit; };
  const auto pick = [&](const auto& words) { return words[below(words.size())]; };
  Order order;
  std::string* field = order.data();
  *field++ = std::to_string(id);
  for (const uint64_t most : {500'000, 20'000, 99}) *field++ = std::to_string(below(most) + 1);
  for (const uint64_t limit : {90'000, 800, 1, 50}) {
    const uint64_t cents = below(limit * 100);
    *field++ = fmt::format("{}.{:02}", cents / 100, cents % 100);
  }
  for (int count = 0; count < 3; ++count) {
    const uint64_t day = below(uint64_t{3} * 12 * 28);
    *field++ = fmt::format("{}-{:02}-{:02}", 2023 + day / 28 / 12, day / 28 % 12 + 1, day % 28 + 1);
  }
  *field++ = pick(kStates);
  *field++ = pick(kCarriers);
  std::string& note = *field = pick(kWords);
  for (uint64_t more = below(7); more > 0; --more) note.append(" ").append(pick(kWords));
  if (below(20) != 0) return order;
  switch (spelled) {
    case Spelled::csv: note = '"' + note + R"(, see ""terms""")"; break;
    case Spelled::json_lines: note += R"(, see \"terms\")"; break;
    case Spelled::tabs: note += R"(, see "terms")"; break;
  }
  return order;
}

}  // namespace

void write_orders(const std::filesystem::path& path, const Orders& orders, Spelled spelled) {
  std::mt19937_64 random(orders.seed);
  fmt::ostream file = fmt::output_file(path.native());
  if (spelled == Spelled::csv) file.print("{}\n", fmt::join(kColumns, ","));
  for (uint64_t row = 0; row < orders.rows; ++row) {
    Order order = make_order(orders.first_id + row, random, spelled);
    if (spelled != Spelled::json_lines) {
      file.print("{}\n", fmt::join(order, spelled == Spelled::csv ? "," : "\t"));
      continue;
    }
    for (size_t at = 0; at < order.size(); ++at) {
      const char* mark = at < kNumberColumns ? "" : "\"";
      order[at] = fmt::format("\"{0}\":{1}{2}{1}", kColumns[at], mark, order[at]);
    }
    file.print("{{{}}}\n", fmt::join(order, ","));
  }
}

void write_long_rows(const std::filesystem::path& path, uint64_t rows) {
  constexpr size_t kBodyBytes = size_t{1} << 20;
  std::mt19937_64 random(1);
  std::string text;
  while (text.size() < 2 * kBodyBytes) text.append(kWords[random() % kWords.size()]).append(" ");
  fmt::ostream file = fmt::output_file(path.native());
  file.print("id,body\n");
  for (uint64_t id = 1; id <= rows; ++id) {
    file.print("{},{}\n", id, std::string_view(text).substr(random() % kBodyBytes, kBodyBytes));
  }
}

}  // namespace waybill::bench
