#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "worker/audit/aggregator.h"
#include "worker/audit/executor.h"
#include "worker/audit/planner.h"
#include "worker/target/target.h"

namespace waybill::audit {

// The rows to audit, which stay as they are meanwhile.
struct Subject {
  Ranges ranges;
  uint64_t rows = 0;  // Perhaps an estimate.
  uint64_t fence = 0;
  std::optional<std::string> snapshot;
  bool as_published = false;
};

struct Scanned {
  Digest digest;
  AuditReport report;
  bool learned = false;  // There is news of the cost.
};

// One query over all rows of a subject: measures what the planner lacks, has the executor run the
// arms that it then chooses, and merges their results.
class ScanRun {
 public:
  // `first` has surveyed the subject. Other lanes get targets of their own from `make_target`, and
  // then `branched` is set, since their failure would interrupt the first.
  ScanRun(const Assignment& assignment, Target& first, TargetFactory make_target,
          const Subject& subject, const Query& query, bool& branched);

  Scanned run(Situation situation, AuditCost& cost);

 private:
  using Span = std::span<const Range>;

  size_t lanes_for(Span ranges, size_t arms) const;
  Work work(Arm arm, Span ranges, size_t first_lane, size_t lanes);
  void note(Arm arm, const Done& done);
  Timing timing(double seconds, size_t ranges) const;

  void measure_fixed_cost(AuditCost& cost);
  void measure_target_cost(AuditCost& cost);
  void run_one_arm(Arm arm, AuditCost& cost);
  void run_both_arms(const Split& split, AuditCost& cost);

  const Assignment& assignment_;
  Target& first_;
  TargetFactory make_target_;
  const Subject& subject_;
  const Query& query_;
  bool& branched_;
  std::vector<std::unique_ptr<Target>> others_;
  std::deque<Aggregator> aggregators_;
  Span left_;  // The ranges that no sample has taken.
  Scanned scanned_;
};

}  // namespace waybill::audit
