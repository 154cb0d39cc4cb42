#pragma once

#include <memory>
#include <string_view>

#include "common/protocol/worker_messages.h"

namespace waybill {

// One importer's view of the database that its job loads. Each call is the task of that name in
// common/protocol/worker_messages.h, where its contract stands. A call connects if it has to, and
// leaves no transaction open, whether it returns or throws.
class Target {
 public:
  virtual ~Target() = default;

  virtual Probed probe() = 0;
  virtual Plan plan(const MakePlan& task) = 0;
  virtual StageState open_stage(const OpenStage& task) = 0;
  // `bytes` are those of the chunk file, whose hash has been checked.
  virtual Imported import(const Import& task, std::string_view bytes) = 0;
  virtual Ranges survey(const Survey& task) = 0;
  virtual Digest audit(const Audit& task) = 0;
  virtual Publication publish(const Publish& task) = 0;
  virtual StageState settle() = 0;
  virtual Swept sweep(const Sweep& task) = 0;
  virtual Forgotten forget() = 0;

  // Called between tasks, about every kTendMs, for a target that must do something to show a sweep
  // that its stage is live. A failure is ignored.
  static constexpr int kTendMs = 2'000;
  virtual void tend() {}
};

// The assignment outlives the target. Its plan may be set or replaced between calls.
using TargetFactory = std::unique_ptr<Target> (*)(const Assignment& assignment);

}  // namespace waybill
