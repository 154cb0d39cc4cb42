#include "worker/bcp/publish.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/bcp/file_table.h"
#include "worker/bcp/plan.h"
#include "worker/publish/publish.h"
#include "worker/target/columns.h"

namespace waybill::bcp {
namespace {

std::string stage_part(const Assignment& assignment, std::string_view part) {
  return stage_path(assignment) + std::string(part);
}

mode_t new_file_mode(const Assignment& assignment) {
  return kFileMode & ~assignment.request.target.umask;
}

// Rows that followed a broken one could never be read.
uint64_t count_old_rows(const Assignment& assignment, const File& old, uint64_t bytes) {
  const Definition definition = planned_definition(assignment.plan.value());
  RowReader reader = old.rows(fields_of(parse_format_file(definition.format)), 0, bytes,
                              std::max(assignment.limits.max_row_bytes, Limits().max_row_bytes));
  try {
    while (reader.next()) continue;
  } catch (const FieldError& error) {
    throw Error(
        codes::unsuitable_table,
        fmt::format("{}, row {}, byte offset {}: the field {}. Nothing was published. Remove "
                    "the file, or name another with --table.",
                    printable(old.path), reader.row_number(), reader.row_offset() + error.offset(),
                    error.what()));
  }
  return reader.row_number();
}

// Readies the file that takes the place of the table's. Returns how many rows go with the old one.
uint64_t succeed_old_file(const Assignment& assignment, const TableFiles& files, const Stage& stage,
                          std::string& staged) {
  const File old = File::open(files.data);
  struct stat status{};
  if (fstat(old.descriptor, &status) != 0) throw_errno("look at " + printable(files.data));
  const uint64_t old_rows = count_old_rows(assignment, old, status.st_size);
  const auto inherit_mode = [&](const FileView& file) {
    set_mode(file.descriptor, file.path, status.st_mode & ACCESSPERMS);
  };
  if (assignment.request.table.mode == Mode::replace) {
    inherit_mode(view_of(stage.rows()));
    return old_rows;
  }
  staged = stage_part(assignment, kJoinedPart);
  const File joined = File::create(staged);
  inherit_mode(joined);
  joined.copy(0, old, status.st_size);
  joined.copy(status.st_size, view_of(stage.rows()), stage.rows().bytes());
  joined.sync();
  return 0;
}

void place_definition(const Assignment& assignment, const TableFiles& files) {
  const Definition definition = planned_definition(assignment.plan.value());
  const auto place = [&](std::string_view part, std::string_view content, const std::string& path) {
    const File file = File::create(stage_part(assignment, part));
    file.write(0, content);
    set_mode(file.descriptor, file.path, new_file_mode(assignment));
    file.sync();
    move_file(file.path, path);
  };
  place(kSqlPart, definition.sql, files.sql);
  place(kFormatPart, definition.format, files.format);
  sync_folder(files.data);
}

// It readies the file, and leaves the rename to its caller.
class FileWriter final : public TableWriter {
 public:
  FileWriter(const Assignment& assignment, const Stage& stage, FileTable& table)
      : assignment_(assignment), stage_(stage), table_(table), staged_(stage.rows().path()) {}

  const std::string& staged() const { return staged_; }

  Table& table() override { return table_; }

  void hold() override {
    const Plan& plan = assignment_.plan.value();
    if (!table_.exists() || read_definition(table_.files()) == planned_definition(plan)) return;
    throw_table_changed(plan, plan.creates ? "was made with other columns" : "was altered");
  }

  Written write(uint64_t rows) override {
    if (table_.exists()) {
      return {.inserted = rows,
              .deleted = succeed_old_file(assignment_, table_.files(), stage_, staged_)};
    }
    set_mode(stage_.rows().descriptor(), staged_, new_file_mode(assignment_));
    return {.inserted = rows};
  }

 private:
  const Assignment& assignment_;
  const Stage& stage_;
  FileTable& table_;
  std::string staged_;
};

}  // namespace

Publication publish_stage(const Assignment& assignment, const Publish& task, const Stage& stage,
                          Directory& directory) {
  FileTable table(assignment.request, directory);
  const TableFiles& files = table.files();
  FileWriter writer(assignment, stage, table);
  const Publication publication = publish_rows(writer, assignment, task);
  if (publication.already_published) return publication;
  const Intent intent{.staged = writer.staged(), .publication = publication};
  // The wait for the directory may have been long.
  if (!stage.rows().in_place()) throw_stage_lost(assignment, "was removed or replaced");

  fault::point("target.before_publish_commit");
  directory.intend(files, intent, table.changes());
  fault::point("bcp.after_intent");
  if (publication.created) place_definition(assignment, files);
  fault::point("bcp.before_rename");
  move_file(intent.staged, files.data);
  fault::point("bcp.after_rename");
  directory.conclude();
  fault::point("target.after_publish_commit");
  return intent.publication;
}

}  // namespace waybill::bcp
