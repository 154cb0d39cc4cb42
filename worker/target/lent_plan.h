#pragma once

#include <optional>
#include <utility>

#include "common/protocol/worker_messages.h"

namespace waybill {

// Gives an assignment another plan for as long as it lives.
class LentPlan {
 public:
  LentPlan(Assignment& assignment, Plan plan)
      : assignment_(assignment), own_(std::exchange(assignment.plan, std::move(plan))) {}
  LentPlan(LentPlan&&) = delete;
  ~LentPlan() { assignment_.plan = std::move(own_); }

 private:
  Assignment& assignment_;
  std::optional<Plan> own_;
};

}  // namespace waybill
