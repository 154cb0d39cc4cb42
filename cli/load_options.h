#pragma once

#include <vector>

#include "cli/command.h"
#include "common/model/limits.h"
#include "common/model/request.h"
#include "common/os/descriptor.h"

namespace waybill {

// What the flags of `load` and `plan` say.
struct LoadOptions {
  LoadRequest request;
  Limits limits = default_limits();  // With those in the request applied.
  bool detach = false;
};

// They write to `options`, which must outlive them.
std::vector<FlagGroup> load_flags(LoadOptions& options);

// A request that means the same in any process, and its open source.
struct PreparedLoad {
  LoadRequest request;
  Secrets secrets;
  Descriptor source;

  bool is_stream() const { return request.sources.at(0).stream; }
};

// Resolves SOURCE and TARGET. Throws `bad_usage`, `bad_target` or `source_unreadable`.
PreparedLoad prepare_load(const LoadOptions& options, const Operands& operands);

}  // namespace waybill
