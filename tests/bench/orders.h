#pragma once

#include <cstdint>
#include <filesystem>

namespace waybill::bench {

enum class Spelled : uint8_t {
  csv,
  json_lines,
  tabs,  // With no header and no quotes, as freebcp reads it.
};

struct Orders {
  uint64_t rows = 0;
  uint64_t first_id = 1;
  uint64_t seed = 1;  // The same seed gives the same values, however they are spelled.
};

// Writes order lines: integers, decimals, dates and short text.
void write_orders(const std::filesystem::path& path, const Orders& orders,
                  Spelled spelled = Spelled::csv);

// Writes a CSV file of `id,body`, with 1 MiB in each body.
void write_long_rows(const std::filesystem::path& path, uint64_t rows);

}  // namespace waybill::bench
