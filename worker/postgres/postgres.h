#pragma once

#include "worker/target/encode.h"
#include "worker/target/target.h"

namespace waybill::postgres {

std::unique_ptr<Target> make_target(const Assignment& assignment);
Digest encode_frame(const Encoding& encoding, FrameReader frame, ChunkBuffer& chunk);

}  // namespace waybill::postgres
