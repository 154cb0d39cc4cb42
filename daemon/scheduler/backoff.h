#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "daemon/scheduler/events.h"

namespace waybill {

// The retries of one piece of work. It also throttles the replacing of workers that keep dying.
class Backoff {
 public:
  // Notes a failure. False if the work is not to be tried again.
  bool retry(const Failure& failure, Millis now, uint64_t retry_for) {
    if (failures_++ == 0) first_ = now;
    const Millis deadline = first_ + static_cast<Millis>(retry_for);
    not_before_ =
        std::min(now + std::min(kFirst << std::min(failures_ - 1, 16), kLongest), deadline);
    reason_ = failure.message;
    return failure.transient() && now < deadline;
  }

  // Waits as long as `other` does, without counting its failures.
  void hold_for(const Backoff& other) {
    not_before_ = other.not_before_;
    reason_ = other.reason_;
  }

  bool due(Millis now) const { return now >= not_before_; }
  Millis not_before() const { return not_before_; }
  int failures() const { return failures_; }
  const std::string& reason() const { return reason_; }

 private:
  static constexpr Millis kFirst = 20;
  static constexpr Millis kLongest = 2'000;

  int failures_ = 0;
  Millis first_ = 0;
  Millis not_before_ = 0;
  std::string reason_;
};

// Keeps in `soonest` the earliest time after `now`.
inline void keep_soonest(std::optional<Millis>& soonest, Millis time, Millis now) {
  if (time > now && (!soonest || time < *soonest)) soonest = time;
}

}  // namespace waybill
