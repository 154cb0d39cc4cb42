#pragma once

#include "common/protocol/worker_messages.h"
#include "worker/target/chunk_buffer.h"

namespace waybill {

// Turns frames into sealed chunk files. It serves any job, and remembers none.
class Encoder {
 public:
  // `frame` is the descriptor of the frame's shared memory.
  WorkerReply run(const EncodeTask& task, int frame);

 private:
  ChunkBuffer buffer_;
};

}  // namespace waybill
