#pragma once

#include <string_view>

#include "common/digest/digest.h"
#include "common/error/error.h"
#include "common/model/plan.h"
#include "common/rows/frame.h"
#include "worker/target/chunk_buffer.h"

namespace waybill {

// Validates every value of a frame, appends the rows in the target's format and digests them. It
// never sees the reservation: the sizes that it writes must agree with the plan's on their own.
using FrameEncoder = Digest (*)(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk);

// A value that a provisional column cannot hold.
class OutgrownError : public Error {
 public:
  using Error::Error;
};

// Throws `invalid_value`, as OutgrownError for a provisional column, saying where the value is and
// what to do. `why` ends the sentence "<value> ...".
[[noreturn]] void refuse_value(const Encoding& encoding, const Column& column, const Row& row,
                               Cell cell, std::string_view why);

}  // namespace waybill
