#include "daemon/scheduler/frame_limits.h"

#include <gtest/gtest.h>

namespace waybill {
namespace {

std::string code(const std::optional<Failure>& failure) { return failure ? failure->code : "fits"; }

TEST(ExactChecks, AFrameAndItsTaskMayReachMaxBytesButNotPassIt) {
  const Limits limits{.max_bytes = 1000};
  const auto check = [&](uint64_t frame, uint64_t envelope) {
    return code(check_frame({.frame_bytes = frame, .envelope_bytes = envelope}, 0, limits));
  };
  EXPECT_EQ(check(900, 100), "fits");
  EXPECT_EQ(check(900, 101), "ipc_task_limit_exceeded");
  EXPECT_EQ(check(1001, 0), "ipc_frame_limit_exceeded");
}

TEST(ExactChecks, TotalsAreLimitedOnlyWhenAsked) {
  EXPECT_EQ(code(check_frame({}, UINT64_MAX, {})), "fits");
  EXPECT_EQ(code(check_frame({}, 50, {.max_total_encoded_bytes = 50})), "fits");
  EXPECT_EQ(code(check_frame({}, 51, {.max_total_encoded_bytes = 50})),
            "total_encoded_bytes_exceeded");
  EXPECT_EQ(code(check_stage_size(UINT64_MAX, {})), "fits");
  EXPECT_EQ(code(check_stage_size(51, {.stage_allocated_bytes_stop_threshold = 50})),
            "stage_allocation_exceeded");
}

}  // namespace
}  // namespace waybill
