#pragma once

#include <span>
#include <string>

#include "common/model/input.h"
#include "daemon/inference/column_evidence.h"

// From evidence to types, and the words that explain them.
namespace waybill {

// The decimal mark of a whole file.
struct MarkChoice {
  DecimalMark mark = DecimalMark::undecided;
  bool stated = false;     // By --decimal, which also settles what the other mark means.
  bool contested = false;  // It is the comma, but some column shows the point.
};

MarkChoice choose_mark(std::span<const ColumnEvidence> columns, DecimalMark stated,
                       bool comma_separated);

struct Verdict {
  SourceColumn column;
  bool in_doubt = false;  // Text for want of a value that decides between two readings.
};

// `whole` says that the evidence is that of every row.
Verdict judge_column(const std::string& header, const ColumnEvidence& evidence, MarkChoice choice,
                     bool whole);

}  // namespace waybill
