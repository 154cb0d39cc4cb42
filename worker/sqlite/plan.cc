#include "worker/sqlite/plan.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "common/text/printable.h"
#include "worker/sqlite/catalog.h"
#include "worker/sqlite/chunk_format.h"
#include "worker/sqlite/types.h"

namespace waybill::sqlite {
namespace {

constexpr size_t kMaxColumns = 2000;
constexpr size_t kMaxNameBytes = 1024;  // SQLite has no limit; a plan must fit in a message.
constexpr uint64_t kLargeSourceBytes = 32 * kMiB;
constexpr int kSmallPage = 4096;
constexpr int kLargePage = 65536;

// What a look at the target finds.
struct Findings {
  bool database = false;
  std::string text_encoding = "UTF-8";
  std::optional<TableDefinition> table;
};

void check_folder(const TargetSpec& target) {
  const std::string folder = std::filesystem::path(target.path).parent_path();
  if (access((folder + "/.").c_str(), W_OK | X_OK) == 0) return;
  if (errno == ENOENT || errno == ENOTDIR) {
    throw Error(codes::bad_target,
                fmt::format("there is no folder {} for {}. Make it, or name another target.",
                            printable(folder), printable(target.name)));
  }
  const std::string why = errno_text();
  throw Error(codes::permission_denied,
              fmt::format("cannot write in {}: {}. A load into {} keeps its stage there; make the "
                          "folder writable, or name another target.",
                          printable(folder), why, printable(target.name)));
}

// False if there is no file.
bool check_file(const TargetSpec& target) {
  struct stat status{};
  if (stat(target.path.c_str(), &status) != 0) {
    if (errno == ENOENT) return false;
    throw_errno("look at " + printable(target.name));
  }
  if (!S_ISREG(status.st_mode)) {
    throw Error(codes::bad_target,
                fmt::format("{} is not a file. Name a SQLite database.", printable(target.name)));
  }
  if (access(target.path.c_str(), R_OK | W_OK) != 0) {
    const std::string why = errno_text();
    throw Error(codes::permission_denied,
                fmt::format("cannot write {}: {}. Make it writable, or name another target.",
                            printable(target.name), why));
  }
  return true;
}

Findings examine(const Assignment& assignment, const std::string& table) {
  check_folder(assignment.request.target);
  if (!check_file(assignment.request.target)) return {};
  TargetDatabase target(assignment);
  std::optional<TableDefinition> found = target.find_table(table);
  return {true, target.text_encoding(), std::move(found)};
}

// Large pages load faster, but would make a small database several times its size.
int page_size(const LoadRequest& request) {
  uint64_t bytes = 0;
  for (const SourceSpec& source : request.sources) {
    if (source.stream) return kLargePage;
    bytes += source.identity.size;
  }
  return bytes >= kLargeSourceBytes ? kLargePage : kSmallPage;
}

}  // namespace

void probe_target(const Assignment& assignment) {
  const LoadRequest& request = assignment.request;
  // A sweep has no table, and a job that has a plan may have made its table already.
  if (request.table.name.empty() || assignment.plan) {
    examine(assignment, {});
    return;
  }
  const std::string name = table_name(request.table.name);
  check_table(request, name, examine(assignment, name).table.has_value());
}

Plan make_plan(const Assignment& assignment, const MakePlan& task) {
  const LoadRequest& request = assignment.request;
  std::string name = table_name(request.table.name);
  const Findings found = examine(assignment, name);
  std::optional<std::vector<TableColumn>> columns;
  if (found.table) {
    name = found.table->name;
    columns = found.table->columns;
  }
  check_table(request, name, columns.has_value());

  Plan plan = plan_columns(request, task, name, columns,
                           {kMaxNameBytes, kMaxColumns, inferred_type, named_type});
  plan.schema = "main";
  plan.table = name;
  if (found.table) plan.definition = found.table->fingerprint;
  plan.row_bytes = kStrideBytes;
  plan.max_writers = 1;
  plan.notes.push_back({"database", found.database ? "existing" : "new"});
  plan.notes.push_back({"encoding", found.text_encoding});
  plan.notes.push_back({"page_size", std::to_string(page_size(request))});
  if (plan.creates) plan.statements.push_back(create_table(plan));
  if (found.database) {
    plan.statements.push_back(copy_rows(plan, !columns || columns->size() == plan.routes.size()));
  }
  return plan;
}

const Plan& plan_of(const Assignment& assignment) {
  if (!assignment.plan) throw Error(codes::internal_error, "a stage was asked for before a plan");
  return *assignment.plan;
}

bool builds_database(const Plan& plan) { return note(plan, "database") == "new"; }

std::string stage_layout(const Plan& plan) {
  return fmt::format("PRAGMA page_size = {}; PRAGMA encoding = '{}'", note(plan, "page_size"),
                     note(plan, "encoding"));
}

std::string create_table(const Plan& plan) {
  std::string sql = "CREATE TABLE " + quote_name(plan.table);
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    sql += fmt::format("{}\n  {} {}", i == 0 ? " (" : ",",
                       quote_name(plan.encoding.columns[i].name), plan.routes[i].stage_type);
  }
  return sql + "\n)";
}

std::string copy_rows(const Plan& plan, bool every_column) {
  return fmt::format("INSERT INTO main.{0}{1} SELECT * FROM stage.{0}", quote_name(plan.table),
                     every_column ? "" : " (" + column_list(plan) + ")");
}

}  // namespace waybill::sqlite
