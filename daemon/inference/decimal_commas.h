#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/model/plan.h"
#include "daemon/source/row_source.h"

// Each file of a load has its own decimal mark, but a column has one spelling. So where the files
// differ, the numbers of those with the comma are respelled with the point.
namespace waybill {

// The mark that a file's first rows show, which are read for it.
DecimalMark shown_decimal_mark(RowSource& file, const InputOptions& options);

// Sets `comma_separated` and `decimal_commas` from the mark of each file.
void settle_decimal_marks(const std::vector<DecimalMark>& marks, SourceHeading& heading);

class Respeller {
 public:
  // Of every column, for inference: a column that turns out to be text is not harmed by that.
  explicit Respeller(const SourceHeading& heading);
  // Of the columns that are loaded as numbers.
  Respeller(const SourceHeading& heading, const Plan& plan);

  // The rows, which are all of one file, or copies that live until the next call.
  std::span<const Row> respell(std::span<const Row> rows);

 private:
  std::vector<bool> files_;
  std::vector<uint32_t> columns_;
  std::vector<Row> rows_;
  std::vector<char> text_;
};

// The rows of `source`, respelled for `plan`.
class RespelledSource final : public RowSource {
 public:
  RespelledSource(RowSource& source, const Plan& plan)
      : source_(source), respeller_(source.heading(), plan) {}

  const SourceHeading& heading() const override { return source_.heading(); }
  std::span<const Row> next() override { return respeller_.respell(source_.next()); }
  bool stalled() override { return source_.stalled(); }
  SourceRemarks remarks() const override { return source_.remarks(); }

 private:
  RowSource& source_;
  Respeller respeller_;
};

}  // namespace waybill
