#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "common/model/input.h"
#include "common/rows/row.h"

namespace waybill {

// Adds rows to `samples` until there are a few, with long values shortened.
void keep_sample_rows(std::span<const Row> rows, size_t columns, std::vector<SampleRow>& samples);

}  // namespace waybill
