#pragma once

#include <cstdint>
#include <filesystem>

namespace waybill::bench {

// Writes a CSV file of order lines, always the same: integers, decimals, dates and short text.
void write_orders(const std::filesystem::path& path, uint64_t rows);

}  // namespace waybill::bench
