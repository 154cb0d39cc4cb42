#include "worker/mssql/mssql.h"

#include "worker/mssql/host_arm.h"
#include "worker/mssql/named_table.h"
#include "worker/mssql/plan.h"
#include "worker/mssql/publish.h"
#include "worker/mssql/stage.h"
#include "worker/mssql/sweep.h"
#include "worker/mssql/target_arm.h"
#include "worker/target/columns.h"

namespace waybill::mssql {
namespace {

class MssqlTarget final : public Target {
 public:
  explicit MssqlTarget(const Assignment& assignment) : session_(assignment), view_(assignment) {}

  Probed probe() override { return mssql::probe(session_); }
  Plan plan(const MakePlan& task) override { return make_plan(session_, task); }
  StageState open_stage(const OpenStage& task) override {
    return mssql::open_stage(session_, task);
  }
  Imported import(const Import& task, std::string_view bytes) override {
    return import_chunk(session_, task, bytes);
  }
  Ranges survey(const Survey& task) override { return mssql::survey(session_, task); }
  Digest audit(const Audit& task) override { return run_arm(task, audit_on_host); }
  Digest audit_in_target(const Audit& task) override { return run_arm(task, audit_in_server); }
  std::optional<TargetArm> target_arm(const Plan& plan,
                                      std::span<const uint32_t> checked) override {
    return try_target_arm(session_, plan, checked);
  }
  TableSnapshot take_snapshot() override { return view_.take(); }
  void interrupt() noexcept override {
    session_.interrupt();
    view_.interrupt();
  }
  Publication publish(const Publish& task) override { return mssql::publish(session_, task); }
  StageState settle() override { return mssql::settle(session_); }
  Swept sweep(const Sweep& task) override { return mssql::sweep(session_, task); }
  Forgotten forget() override { return forget_records(session_); }
  void tend() override {
    const Assignment& assignment = session_.assignment();
    if (assignment.plan && !note(*assignment.plan, kStageSchemaNote).empty()) {
      Batch(assignment, *assignment.plan).renew_lease(session_);
    }
  }

 private:
  Digest run_arm(const Audit& task, AuditArm arm) {
    return task.snapshot ? view_.audit(task, arm) : audit_stage(session_, task, arm);
  }

  Session session_;
  TableView view_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Assignment& assignment) {
  return std::make_unique<MssqlTarget>(assignment);
}

}  // namespace waybill::mssql
