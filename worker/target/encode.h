#pragma once

#include <string>
#include <string_view>

#include "common/digest/digest.h"
#include "common/error/error.h"
#include "common/model/plan.h"
#include "common/rows/frame.h"
#include "worker/target/chunk_buffer.h"

namespace waybill {

// Validates every value of a frame, appends the rows in the target's format and digests them. It
// never sees the reservation: the sizes that it writes must agree with the plan's on their own.
// With --rejects it is given a frame in parts, so a chunk is its rows and nothing else.
using FrameEncoder = Digest (*)(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk);

// A value that a provisional column cannot hold.
class OutgrownError : public Error {
 public:
  using Error::Error;
};

// A value that its column cannot hold.
class ValueError : public Error {
 public:
  ValueError(const std::string& reason, std::string_view advice)
      : Error(codes::invalid_value, reason + ". " + std::string(advice)),
        reason_bytes_(reason.size()) {}

  // The message without its advice.
  std::string reason() const { return failure().message.substr(0, reason_bytes_); }

 private:
  size_t reason_bytes_;
};

// "orders.csv, line 7"
std::string place_of(const Encoding& encoding, const Row& row);

// Throws `invalid_value`, as OutgrownError for a provisional column, saying where the value is and
// what to do. `why` ends the sentence "<value> ...".
[[noreturn]] void refuse_value(const Encoding& encoding, const Column& column, const Row& row,
                               Cell cell, std::string_view why);

// The same for a text that no inferred type would hold, and that no word for NULL is likely to be.
[[noreturn]] void refuse_text(const Encoding& encoding, const Column& column, const Row& row,
                              Cell cell, std::string_view why);

}  // namespace waybill
