#pragma once

#include <map>
#include <memory>
#include <optional>

#include "common/model/receipt.h"
#include "daemon/framing/framer.h"
#include "daemon/source/open_sources.h"
#include "daemon/source/replay_source.h"

namespace waybill {

// Everything that a job does with its source: opening, sampling and framing. Every call may block,
// so it lives on the source's thread.
class SourceReader {
 public:
  struct Cut {
    Frame frame;
    std::optional<Hash> source_hash;  // If the frame has a receipt.
    SourceRemarks remarks;            // With the last frame.
  };

  SourceReader(SourceAccess access, ReadControl& control);

  // Infers from the first rows, which are kept for the frames. If `whole`, infers from all rows,
  // and the frames then come from a second reading.
  SourceShape sample(bool whole);

  void cut_frames(const Plan& plan, uint64_t envelope_bound, const std::vector<Receipt>& receipts);
  Cut next_frame();

 private:
  void open();
  void check_gaps(const Plan& plan);

  SourceAccess access_;
  const LoadRequest& request_ = access_.request;
  const Limits& limits_ = access_.limits;
  ReadControl& control_;
  std::unique_ptr<ReplaySource> source_;
  std::unique_ptr<RowSource> planned_;  // The source as the plan has it, if that differs.
  std::vector<std::string> gap_warnings_;
  std::unique_ptr<Framer> framer_;
  std::map<uint64_t, Receipt> staged_;  // By ordinal.
  uint64_t ordinal_ = 0;
};

}  // namespace waybill
