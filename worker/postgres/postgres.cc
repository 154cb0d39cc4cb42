#include "worker/postgres/postgres.h"

#include <optional>

#include "worker/postgres/audit.h"
#include "worker/postgres/forget.h"
#include "worker/postgres/plan.h"
#include "worker/postgres/publish.h"
#include "worker/postgres/snapshot.h"
#include "worker/postgres/stage.h"
#include "worker/postgres/statistics.h"
#include "worker/postgres/sweep.h"

namespace waybill::postgres {
namespace {

class PostgresTarget final : public Target {
 public:
  explicit PostgresTarget(const Assignment& assignment) : connection_(assignment) {}

  Probed probe() override { return postgres::probe(connection_); }
  Forgotten forget() override { return postgres::forget(connection_); }
  Plan plan(const MakePlan& task) override { return make_plan(connection_, task); }
  StageState open_stage(const OpenStage& task) override {
    analysis_.reset();
    StageState state = postgres::open_stage(connection_, task);
    if (state.published) refresh_statistics(connection_, *state.published);
    return state;
  }
  Imported import(const Import& task, std::string_view bytes) override {
    const Encoding& encoding = plan_of(connection_.assignment()).encoding;
    return import_chunk(connection_, task, without_padding(encoding, bytes, unpadded_));
  }
  Ranges survey(const Survey& task) override {
    analysis_.reset();
    Ranges ranges = audits_.survey(task);
    const bool room = !task.crowded && !connection_.pooled();
    if (room && StageAnalysis::pays(connection_.assignment(), task.totals.digest.rows)) {
      analysis_.emplace(connection_.assignment(), task.fence);
    }
    return ranges;
  }
  Digest audit(const Audit& task) override { return audits_.run(Arm::host, task); }
  Digest audit_in_target(const Audit& task) override { return audits_.run(Arm::target, task); }
  std::optional<TargetArm> target_arm(const Plan&, std::span<const uint32_t>) override {
    return audits_.target_arm();
  }
  std::optional<Plan> plan_of_table(const Plan& plan) override {
    return postgres::plan_of_table(plan);
  }
  TableSnapshot take_snapshot() override { return audits_.take_snapshot(); }
  void interrupt() noexcept override { connection_.cancel(); }
  Publication publish(const Publish& task) override {
    const bool analyzed = analysis_ && analysis_->succeeded();
    analysis_.reset();
    Publication publication = postgres::publish(connection_, task);
    if (!analyzed || !publication.created) refresh_statistics(connection_, publication);
    return publication;
  }
  StageState settle() override {
    analysis_.reset();
    return postgres::settle(connection_);
  }
  Swept sweep(const Sweep& task) override { return postgres::sweep(connection_, task); }
  void tend() override {
    if (audits_.holds_snapshot()) return;
    if (!connection_.pooled() || !connection_.assignment().plan) return;
    connection_.open();
    Batch(connection_.assignment()).renew_lease(connection_);
  }

 private:
  Connection connection_;
  Audits audits_{connection_};
  std::optional<StageAnalysis> analysis_;
  std::string unpadded_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Assignment& assignment) {
  return std::make_unique<PostgresTarget>(assignment);
}

}  // namespace waybill::postgres
