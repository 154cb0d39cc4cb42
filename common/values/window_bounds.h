#pragma once

#include <string>
#include <string_view>

#include "common/model/input.h"
#include "common/values/times.h"

namespace waybill {

// One end of a window, read both ways, since which counts depends on the column.
struct WindowBound {
  Timestamp instant;  // In UTC, by its offset or else by --timezone.
  Timestamp written;  // What its clock shows, whatever the offset.
};

// Throws `bad_usage`, naming `flag`. `target_zone` is as in Spelling.
WindowBound read_bound(std::string_view text, std::string_view flag, const InputOptions& input,
                       const std::string& target_zone = "");

// As Window keeps it.
std::string spell_bound(Timestamp bound);

inline bool precedes(const Timestamp& one, const Timestamp& other) {
  return one.seconds != other.seconds ? one.seconds < other.seconds : one.nanos < other.nanos;
}

}  // namespace waybill
