#include "worker/bcp/bcp.h"

#include <cerrno>
#include <filesystem>
#include <optional>

#include "common/text/printable.h"
#include "worker/bcp/audit.h"
#include "worker/bcp/file_table.h"
#include "worker/bcp/plan.h"
#include "worker/bcp/publish.h"
#include "worker/bcp/sweep.h"
#include "worker/publish/probe.h"
#include "worker/publish/records.h"
#include "worker/target/columns.h"
#include "worker/target/pulse.h"

namespace waybill::bcp {
namespace {

void make_directory(const std::filesystem::path& path) {
  if (look_at(path)) return;
  make_directory(path.parent_path());
  if (mkdir(path.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) {
    throw_errno("make the directory " + printable(path.native()));
  }
  sync_folder(path);
}

// Every task is a wait on the disk from its start to its end.
class DirectoryTarget : public Target {
 public:
  explicit DirectoryTarget(const Assignment& assignment) : assignment_(assignment) {}

  Probed probe() override {
    const Waiting waiting;
    check_request(assignment_.request);
    Directory directory(assignment_);
    FileTable table(assignment_.request, directory);
    return probe_table(table, assignment_, [] {});
  }

  Plan plan(const MakePlan& task) override {
    const Waiting waiting;
    Directory directory(assignment_);
    return make_plan(assignment_, task, directory);
  }

  StageState open_stage(const OpenStage& task) override {
    const Waiting waiting;
    {
      const std::optional<StageLock> lock = lock_stage();
      if (auto published = Directory(assignment_).publication())
        return {.published = finish(*published)};
      try {
        if (!task.reset) return stage().reopen();
      } catch (const Error& error) {
        if (!error.failure().is(codes::stage_lost)) throw;
      }
      remove_stage(stage_path(assignment_));
    }
    make_directory(assignment_.request.target.path);
    receipts_ = StageFile::create(stage_path(assignment_));
    return Stage::create(assignment_, *receipts_);
  }

  Imported import(const Import& task, std::string_view bytes) override {
    const Waiting waiting;
    const std::optional<StageLock> lock = lock_stage();
    return stage().import(task, bytes);
  }

  Ranges survey(const Survey& task) override {
    const Waiting waiting;
    hold_stage();
    return stage().survey(task);
  }

  TableSnapshot take_snapshot() override {
    const Waiting waiting;
    return snapshot_.emplace(assignment_).description();
  }

  Digest audit(const Audit& task) override {
    const Waiting waiting;
    if (task.snapshot) return snapshot_.value().audit(task);
    hold_stage();
    return stage().audit(task);
  }

  Publication publish(const Publish& task) override {
    const Waiting waiting;
    const std::optional<StageLock> lock = lock_stage();
    if (auto published = Directory(assignment_).publication()) return finish(*published);
    // What takes long comes before the directory is locked.
    const Stage complete = stage();
    complete.check_complete(task);
    complete.rows().sync();
    Directory directory(assignment_);
    return finish(publish_stage(assignment_, task, complete, directory));
  }

  StageState settle() override {
    const Waiting waiting;
    const std::optional<StageLock> lock = lock_stage();
    StageState state;
    try {
      state.published = Directory(assignment_).publication();
    } catch (const Error& error) {
      // The records may lack just the room that the stage takes.
      if (!error.failure().is(codes::disk_full)) throw;
      remove_stage(stage_path(assignment_));
      return {.published = Directory(assignment_).publication()};
    }
    remove_stage(stage_path(assignment_));
    return state;
  }

  Swept sweep(const Sweep& task) override {
    const Waiting waiting;
    return sweep_stages(assignment_, task);
  }

  Forgotten forget() override {
    const Waiting waiting;
    Directory directory(assignment_);
    FileTable table(assignment_.request, directory);
    const Records records(table, assignment_);
    const Forgotten forgotten = records.forgettable();
    records.forget();
    directory.write(table.files(), table.changes());
    return forgotten;
  }

 private:
  // Takes up the file that is at the stage's path now, if any. It stays open between tasks, which
  // is how a sweep knows that the stage is live.
  void hold_stage() {
    if (!receipts_ || !receipts_->in_place()) receipts_ = StageFile::open(stage_path(assignment_));
  }

  // Once this returns, no earlier importer can still write or publish.
  std::optional<StageLock> lock_stage() {
    hold_stage();
    if (!receipts_) return std::nullopt;
    return std::optional<StageLock>(std::in_place, *receipts_, assignment_.limits.lock_timeout);
  }

  Stage stage() const {
    if (!receipts_ || !receipts_->in_place())
      throw_stage_lost(assignment_, "was removed or replaced");
    return {assignment_, *receipts_};
  }

  Publication finish(const Publication& publication) const {
    remove_stage(stage_path(assignment_));
    return publication;
  }

  const Assignment& assignment_;
  std::optional<StageFile> receipts_;
  std::optional<Snapshot> snapshot_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Assignment& assignment) {
  return std::make_unique<DirectoryTarget>(assignment);
}

}  // namespace waybill::bcp
