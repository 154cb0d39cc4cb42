#include "daemon/framing/source_reader.h"

#include "common/fault/fault.h"
#include "daemon/inference/inference.h"
#include "daemon/inference/sample_rows.h"

namespace waybill {
namespace {

// A file that outgrows its sample is read again; a stream is refused, so it gets a larger one.
constexpr size_t kFileSampleBytes = 4 * kMiB;
constexpr size_t kStreamSampleBytes = 32 * kMiB;

}  // namespace

SourceReader::SourceReader(SourceAccess access, ReadControl& control)
    : access_(std::move(access)), control_(control) {}

void SourceReader::open() {
  source_.reset();
  source_ = std::make_unique<ReplaySource>(open_sources(access_, control_));
}

SourceShape SourceReader::sample(bool whole) {
  open();
  const SourceHeading& heading = source_->heading();
  Inference inference(heading, request_.input, request_.table.widen_columns);
  SourceShape shape{.positional = heading.positional, .guesses = heading.guesses};
  const bool stream = request_.sources.at(0).stream;
  const size_t most = stream ? kStreamSampleBytes : kFileSampleBytes;
  while (!shape.whole) {
    // A slow producer does not keep a full frame waiting for the sake of a larger sample.
    const bool frame_waits =
        shape.rows_seen > limits_.max_rows || source_->bytes_kept() > limits_.frame_bytes;
    if (!whole && (source_->bytes_kept() >= most || (frame_waits && source_->stalled()))) break;
    const std::span<const Row> rows = whole ? source_->next() : source_->peek();
    inference.observe(rows);
    keep_sample_rows(rows, heading.headers.size(), shape.samples);
    shape.rows_seen += rows.size();
    shape.whole = rows.empty();
  }
  // Nothing outgrows text, so only reading on finds the value that decides between two readings.
  if (!shape.whole && !stream && inference.in_doubt()) return sample(true);
  shape.columns = inference.columns(shape.whole);
  shape.warnings = source_->remarks().warnings;
  if (whole) source_.reset();
  return shape;
}

void SourceReader::cut_frames(const Plan& plan, uint64_t envelope_bound,
                              const std::vector<Receipt>& receipts) {
  if (!source_) open();
  framer_ = std::make_unique<Framer>(*source_, plan, limits_, envelope_bound,
                                     [this] { control_.check(); });
  if (keeps_origins(request_.input)) framer_->note_rows({plan, source_->heading()});
  for (const Receipt& receipt : receipts) staged_[receipt.ordinal] = receipt;
}

SourceReader::Cut SourceReader::next_frame() {
  const auto staged = staged_.extract(ordinal_++);
  Cut cut{framer_->next(staged ? std::optional(staged.mapped().source_rows) : std::nullopt)};
  if (fault::point("daemon.poison_reservation")) ++cut.frame.reservation;
  if (staged) {
    cut.source_hash = hash_bytes(cut.frame.view());
    // One with rejects is encoded again, for their sake.
    if (staged.mapped().rejected_rows == 0) cut.frame.segment.reset();
  }
  if (cut.frame.last) cut.remarks = source_->remarks();
  return cut;
}

}  // namespace waybill
