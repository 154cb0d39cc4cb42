#pragma once

#include <memory>

#include "common/protocol/worker_messages.h"
#include "worker/target/chunk_buffer.h"
#include "worker/target/target.h"

namespace waybill {

// Runs one job's tasks against its target.
class Importer {
 public:
  WorkerReply run(const ImporterTask& task);

 private:
  Assignment assignment_;
  std::unique_ptr<Target> target_;
  ChunkBuffer buffer_;
};

}  // namespace waybill
