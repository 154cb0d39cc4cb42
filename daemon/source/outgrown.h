#pragma once

#include "common/error/codes.h"

namespace waybill {

// A file has shown what its sample did not, so it is to be sampled whole and planned again. This
// goes from the source to the scheduler alone, and only while the load can still start over.
inline constexpr ErrorCode kSampleOutgrown{"sample_outgrown", Blame::bug};

// No fault either: the table has taken every file before, so there is nothing to stage.
inline constexpr ErrorCode kNothingNew{"nothing_new", Blame::bug};

}  // namespace waybill
