#include "worker/sqlite/sqlite.h"

#include <sqlite3.h>

#include <optional>

#include "common/fault/fault.h"
#include "worker/sqlite/batches.h"
#include "worker/sqlite/plan.h"
#include "worker/sqlite/publish.h"
#include "worker/sqlite/snapshot.h"
#include "worker/sqlite/stage.h"
#include "worker/sqlite/sweep.h"
#include "worker/target/pulse.h"

namespace waybill::sqlite {
namespace {

// Every task is a wait on SQLite or the disk from its start to its end.
class SqliteTarget : public Target {
 public:
  explicit SqliteTarget(const Assignment& assignment) : assignment_(assignment) {}

  Probed probe() override {
    const Waiting waiting;
    return probe_target(assignment_);
  }

  Plan plan(const MakePlan& task) override {
    const Waiting waiting;
    return make_plan(assignment_, task);
  }

  StageState open_stage(const OpenStage& task) override {
    const Waiting waiting;
    {
      const std::optional<StageLock> lock = lock_stage();
      if (auto published = find_publication(assignment_)) return {.published = finish(*published)};
      if (auto state = task.reset ? std::nullopt : reopen_if_sound()) return *state;
      remove_stage(stage_path(assignment_));
    }
    stage_.reset();
    file_ = StageFile::create(stage_path(assignment_));
    return stage_.emplace(assignment_, *file_).create();
  }

  Imported import(const Import& task, std::string_view bytes) override {
    const Waiting waiting;
    hold_stage();
    return with_stage([&](Stage& stage) { return stage.import(task, bytes); });
  }

  Ranges survey(const Survey& task) override {
    const Waiting waiting;
    hold_stage();
    return with_stage([&](Stage& stage) { return stage.survey(task); });
  }

  TableSnapshot take_snapshot() override {
    const Waiting waiting;
    return snapshot_.emplace(assignment_).description();
  }

  Digest audit(const Audit& task) override {
    const Waiting waiting;
    if (task.snapshot) return snapshot_.value().audit(task);
    hold_stage();
    return with_stage([&](Stage& stage) { return stage.audit(task); });
  }

  Publication publish(const Publish& task) override {
    const Waiting waiting;
    const std::optional<StageLock> lock = lock_stage();
    if (auto published = find_publication(assignment_)) return finish(*published);
    with_stage([&](Stage& stage) { stage.check_complete(task); });
    const Publication publication = move_rows(task);
    fault::point("target.after_publish_commit");
    return finish(publication);
  }

  StageState settle() override {
    const Waiting waiting;
    const std::optional<StageLock> lock = lock_stage();
    // The stage goes first, so that it goes even if the target cannot be read.
    remove_stage(stage_path(assignment_));
    const std::optional<Publication> published = find_publication(assignment_);
    if (published) finish(*published);
    return {.published = published};
  }

  Swept sweep(const Sweep& task) override {
    const Waiting waiting;
    return sweep_stages(assignment_, task);
  }

  Forgotten forget() override {
    const Waiting waiting;
    return forget_records(assignment_);
  }

  // A stage that has been removed takes up the disk for as long as it is open.
  void tend() override {
    if (!file_ || file_->in_place()) return;
    stage_.reset();
    file_.reset();
  }

 private:
  // Takes up the file that is at the stage's path now, if any. It stays open between tasks, which
  // is how a sweep knows that the stage is live.
  void hold_stage() {
    if (file_ && file_->in_place()) return;
    stage_.reset();
    file_ = StageFile::open(stage_path(assignment_));
  }

  // Once this returns, no earlier publisher can still commit.
  std::optional<StageLock> lock_stage() {
    stage_.reset();
    hold_stage();
    if (!file_) return std::nullopt;
    return std::optional<StageLock>(std::in_place, *file_, assignment_.limits.lock_timeout);
  }

  const StageFile& held_file() const {
    if (!file_ || !file_->in_place()) throw_stage_lost(assignment_, "was removed or replaced");
    if (file_->linked()) throw_stage_lost(assignment_, "has been linked to another name");
    return *file_;
  }

  // Runs `use` on the stage, and calls it lost if SQLite finds it damaged or its tables missing.
  template <class Use>
  std::invoke_result_t<Use, Stage&> with_stage(const Use& use) {
    const StageFile& file = held_file();
    try {
      return use(stage_ ? *stage_ : stage_.emplace(assignment_, file));
    } catch (const Error& error) {
      stage_.reset();
      held_file();
      if (error.failure().is(codes::target_error) || error.failure().is(codes::bad_target)) {
        throw_stage_lost(assignment_, "is damaged");
      }
      throw;
    }
  }

  std::optional<StageState> reopen_if_sound() {
    try {
      return with_stage([](Stage& stage) { return stage.reopen(); });
    } catch (const Error& error) {
      if (!error.failure().is(codes::stage_lost)) throw;
      return std::nullopt;
    }
  }

  Publication move_rows(const Publish& task) {
    if (can_link(assignment_)) {
      // A stage that is finalised but not linked cannot be reopened, so the long sync comes first.
      held_file().sync();
      Publication whole = with_stage([&](Stage& stage) { return stage.finalise(task); });
      stage_.reset();
      if (link_stage(assignment_, held_file())) return whole;
    }
    stage_.reset();
    return copy_stage(assignment_, held_file(), task);
  }

  // The publisher may have been killed before the link, or the end of the journal, was durable.
  Publication finish(const Publication& publication) const {
    sync_folder(assignment_.request.target.path);
    remove_stage(stage_path(assignment_));
    return publication;
  }

  const Assignment& assignment_;
  std::optional<Snapshot> snapshot_;
  std::optional<StageFile> file_;
  std::optional<Stage> stage_;  // Connected to `file_`, and closed before it.
};

}  // namespace

std::unique_ptr<Target> make_target(const Assignment& assignment) {
  // Spares every allocation a mutex. Once SQLite is in use it declines, which costs only speed.
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  return std::make_unique<SqliteTarget>(assignment);
}

}  // namespace waybill::sqlite
