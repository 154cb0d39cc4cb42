#include "worker/bcp/publish.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/fault/fault.h"
#include "common/text/printable.h"
#include "worker/bcp/plan.h"
#include "worker/target/columns.h"

namespace waybill::bcp {
namespace {

std::string stage_part(const Assignment& assignment, std::string_view part) {
  return stage_path(assignment) + std::string(part);
}

mode_t new_file_mode(const Assignment& assignment) {
  return kFileMode & ~assignment.request.target.umask;
}

void check_unchanged(const Assignment& assignment, const TableFiles& files, bool exists) {
  const Plan& plan = assignment.plan.value();
  if (exists) check_table(assignment.request, files.name, true);
  if (exists ? read_definition(files) == planned_definition(plan) : plan.creates) return;
  const char* how = plan.creates ? "were made with other columns" : "were changed";
  throw Error(codes::table_changed,
              fmt::format("the files of the table {} in {} {} during the load. Nothing was "
                          "published; run the load again.",
                          quote(files.name), printable(assignment.request.target.name),
                          exists ? how : "were removed"));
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

// Readies the file that takes the place of the table's.
void succeed_old_file(const Assignment& assignment, const TableFiles& files, const Stage& stage,
                      Intent& intent) {
  const File old = File::open(files.data);
  struct stat status{};
  if (fstat(old.descriptor, &status) != 0) throw_errno("look at " + printable(files.data));
  const uint64_t old_rows = count_old_rows(assignment, old, status.st_size);
  const auto inherit_mode = [&](const FileView& file) {
    set_mode(file.descriptor, file.path, status.st_mode & ACCESSPERMS);
  };
  if (assignment.request.table.mode == Mode::replace) {
    check_shrink(assignment, old_rows, intent.publication.rows_inserted);
    intent.publication.rows_deleted = old_rows;
    inherit_mode(view_of(stage.rows()));
    return;
  }
  intent.staged = stage_part(assignment, kJoinedPart);
  const File joined = File::create(intent.staged);
  inherit_mode(joined);
  joined.copy(0, old, status.st_size);
  joined.copy(status.st_size, view_of(stage.rows()), stage.rows().bytes());
  joined.sync();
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

}  // namespace

Publication publish_stage(const Assignment& assignment, const Publish& task, const Stage& stage,
                          Records& records) {
  const LoadRequest& request = assignment.request;
  const TableFiles files = table_files(request);
  if (std::optional<Publication> repeat = records.repeat(files)) return *repeat;
  if (assignment.recovered && overwrites(request.table.mode) && records.superseded(files)) {
    refuse_superseded(assignment);
  }
  const bool exists = find_table(files, records);
  check_unchanged(assignment, files, exists);
  if (!request.bookmark.empty()) check_bookmark(assignment, task.bookmark, records.bookmark(files));

  Intent intent{
      stage.rows().path(), {task.totals, !exists, task.totals.digest.rows}, task.bookmark.to};
  if (exists) {
    succeed_old_file(assignment, files, stage, intent);
  } else {
    if (request.table.mode == Mode::replace) {
      check_shrink(assignment, 0, intent.publication.rows_inserted);
    }
    set_mode(stage.rows().descriptor(), stage.rows().path(), new_file_mode(assignment));
  }
  // The wait for the directory may have been long.
  if (!stage.rows().in_place()) throw_stage_lost(assignment, "was removed or replaced");

  fault::point("target.before_publish_commit");
  records.intend(files, intent);
  fault::point("bcp.after_intent");
  if (!exists) place_definition(assignment, files);
  fault::point("bcp.before_rename");
  move_file(intent.staged, files.data);
  fault::point("bcp.after_rename");
  records.conclude();
  fault::point("target.after_publish_commit");
  return intent.publication;
}

}  // namespace waybill::bcp
