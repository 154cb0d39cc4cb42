#include "worker/sqlite/publish.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/sqlite/batches.h"
#include "worker/sqlite/catalog.h"
#include "worker/sqlite/change.h"
#include "worker/sqlite/plan.h"
#include "worker/sqlite/references.h"
#include "worker/sqlite/stage.h"
#include "worker/target/modes.h"

namespace waybill::sqlite {
namespace {

// The cache serves the table's indexes. Without WAL, readers are let in until it overflows.
constexpr const char* kSettings = "PRAGMA main.synchronous = FULL; PRAGMA main.cache_size = -32768";

void check_in_place(Database& target) {
  int moved = 0;
  sqlite3_file_control(target.handle(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  if (moved == 0) return;
  throw Error(codes::target_busy,
              target.name() + " was removed while the load waited for it. Run the load again.");
}

Publication copy_into_target(const Assignment& assignment, const StageFile& file,
                             const Publish& task, bool made) {
  const Plan& plan = plan_of(assignment);
  TargetDatabase target(assignment);
  if (made) target.execute(stage_layout(plan));
  target.execute(kSettings);
  choose_enforcement(target, assignment);
  if (target.text_encoding() != note(plan, "encoding")) {
    throw_table_changed(plan, "got another text encoding");
  }
  target.run("ATTACH ? AS stage", file_uri(file.path(), "mode=ro"));
  Transaction transaction(target);
  check_in_place(target);
  if (std::optional<Publication> earlier = read_publication(target, assignment)) return *earlier;
  // The wait for the target may have been long. From here on the stage cannot change.
  if (!file.in_place() || target.integer("SELECT count(*) FROM stage." + quote_name(plan.table)) !=
                              static_cast<int64_t>(task.totals.digest.rows)) {
    throw_stage_lost(assignment, "changed while it waited for the target");
  }

  Publication publication = change_table(target, assignment, task);
  if (publication.already_published) return publication;
  write_publication(target, assignment, publication);
  fault::point("target.before_publish_commit");
  transaction.commit();
  return publication;
}

// False if there is a file already.
bool create_empty(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kDatabaseMode));
  if (!file && errno != EEXIST) throw_errno("create " + printable(path));
  return static_cast<bool>(file);
}

// Under the database's lock, so that another load has either written to it or finds it gone.
void remove_if_empty(const Assignment& assignment) {
  const std::string& path = assignment.request.target.path;
  try {
    TargetDatabase target(assignment);
    if (target.integer("PRAGMA page_count") != 0) return;
    target.execute("PRAGMA journal_mode = MEMORY");
    const Transaction locked(target);
    struct stat status{};
    if (lstat(path.c_str(), &status) == 0 && status.st_size == 0) unlink(path.c_str());
  } catch (const Error&) {
    return;  // Somebody is using it, and the load has an error of its own to report.
  }
}

}  // namespace

std::optional<Publication> find_publication(const Assignment& assignment) {
  if (!name_exists(assignment.request.target.path)) return {};
  TargetDatabase target(assignment);
  return read_publication(target, assignment);
}

// SQLite would play a journal left by an earlier database of that name into the new one.
bool can_link(const Assignment& assignment) {
  const std::string& path = assignment.request.target.path;
  return builds_database(plan_of(assignment)) && !name_exists(path) &&
         !name_exists(path + "-journal") && !name_exists(path + "-wal");
}

bool link_stage(const Assignment& assignment, const StageFile& file) {
  set_mode(file.descriptor(), file.path(), kDatabaseMode & ~assignment.request.target.umask);
  file.sync();
  fault::point("sqlite.before_link");
  if (!file.in_place()) throw_stage_lost(assignment, "was removed or replaced");
  if (!can_link(assignment) ||
      link(file.path().c_str(), assignment.request.target.path.c_str()) != 0) {
    return false;
  }
  fault::point("sqlite.after_link");
  return true;
}

Publication copy_stage(const Assignment& assignment, const StageFile& file, const Publish& task) {
  const std::string& path = assignment.request.target.path;
  if (!plan_of(assignment).creates && !name_exists(path))
    throw_table_changed(plan_of(assignment), "was removed");
  const bool made = create_empty(path);
  try {
    return copy_into_target(assignment, file, task, made);
  } catch (const Error&) {
    if (made) remove_if_empty(assignment);
    throw;
  }
}

}  // namespace waybill::sqlite
