#include "worker/encoder/encoder.h"

#include <fmt/core.h>

#include <optional>

#include "common/fault/fault.h"
#include "common/os/shared_memory.h"
#include "worker/engines.h"
#include "worker/spool/chunk_file.h"
#include "worker/target/rounding.h"
#include "worker/target/window.h"

namespace waybill {

WorkerReply Encoder::run(const EncodeTask& task, int frame) {
  std::optional<SharedMemory> memory;
  std::string_view rows;
  if (task.frame_bytes > 0) {
    memory.emplace(frame, task.frame_bytes, SharedMemory::Access::read);
    rows = {memory->data(), task.frame_bytes};
  }

  buffer_.clear();
  buffer_.room(task.reservation + ChunkBuffer::kBlock);
  Receipt receipt{task.ordinal, task.rows, hash_bytes(rows)};
  if (task.encoding.window) {
    const WindowCheck window(task.encoding);
    for (FrameReader reader(rows, task.encoding.columns.size()); !reader.done();)
      window.check(reader.next());
  }
  try {
    receipt.digest =
        parts_of(task.encoding.engine)
            .encode_frame(task.encoding, {rows, task.encoding.columns.size()}, buffer_);
  } catch (const OutgrownError& error) {
    return {Outgrown{error.failure()}};
  }
  ensure(receipt.digest.rows == task.rows, "an encoder takes every row of its frame");
  receipt.rounded_values = count_rounded(task.encoding, {rows, task.encoding.columns.size()});

  const Hash hash = hash_bytes(buffer_.bytes());
  fault::point("encoder.before_write");
  const uint64_t size = write_chunk_file(task.path, buffer_.bytes());
  if (size != task.reservation) {
    throw Error(codes::encoder_size_authority_changed,
                fmt::format("chunk {} was sized at {} bytes but encoded to {}. Nothing was "
                            "published. This is a bug in Waybill; please report it.",
                            task.ordinal, task.reservation, size));
  }
  fault::point("encoder.after_seal");
  return {SealedChunk{task.path, size, hash, receipt}};
}

}  // namespace waybill
