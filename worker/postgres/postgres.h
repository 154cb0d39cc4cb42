#pragma once

#include "worker/target/encode.h"
#include "worker/target/target.h"

namespace waybill::postgres {

std::unique_ptr<Target> make_target(const Assignment& assignment);
Digest encode_frame(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk);

// A chunk's rows as COPY takes them. They lie in `room` if they had padding.
std::string_view without_padding(const Encoding& encoding, std::string_view chunk,
                                 std::string& room);

}  // namespace waybill::postgres
