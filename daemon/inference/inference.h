#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/model/input.h"
#include "daemon/source/row_source.h"

namespace waybill {

// Finds, for each column, the narrowest type and the spelling that hold every value it is shown.
// Each value seen then reads under its column's rule without a misfit. A column that the source
// declares keeps its rule, and one that --date-format names has the kind of its pattern.
class Inference {
 public:
  // `gauge_digits` asks for all of each column's Extent, and not its lengths alone.
  Inference(const SourceHeading& heading, const InputOptions& options, bool gauge_digits = false);
  ~Inference();

  // Takes the headers that a `keyed` source has added.
  void add_columns(const std::vector<std::string>& headers);

  void observe(std::span<const Row> rows);

  // `whole` says that every row of the source has been observed.
  std::vector<SourceColumn> columns(bool whole) const;

  // True while some column is text only because no value has decided between two readings, as with
  // 01/02/2026. Nothing ever outgrows text, so a source that can be read again should be observed
  // until this is false or it ends.
  bool in_doubt() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace waybill
