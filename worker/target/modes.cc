#include "worker/target/modes.h"

#include <fmt/core.h>

#include "common/text/printable.h"

namespace waybill {
namespace {

std::string table_of(const Assignment& assignment) {
  return quote(assignment.plan ? assignment.plan->display : assignment.request.table.name);
}

std::string source_of(const Assignment& assignment) {
  return printable(assignment.plan.value().encoding.source);
}

}  // namespace

void check_shrink(const Assignment& assignment, uint64_t old_rows, uint64_t new_rows) {
  const TableOptions& table = assignment.request.table;
  if (table.mode == Mode::replace && new_rows == 0 && !table.allow_empty) {
    throw Error(codes::empty_input,
                fmt::format("{} has no rows, which would leave the table {} empty. Nothing was "
                            "published. If that is meant, pass --allow-empty.",
                            source_of(assignment), table_of(assignment)));
  }
  if (new_rows >= old_rows) return;
  const auto lost = static_cast<double>(old_rows - new_rows);
  if (lost * 100 <= table.max_shrink * static_cast<double>(old_rows)) return;
  throw Error(
      codes::shrink_exceeded,
      fmt::format("{} {} would go from {} rows to {}, a loss of {:.4g}%, and --max-shrink is "
                  "{}. Nothing was published. Check that {} is whole, or raise the limit.",
                  table.mode == Mode::window ? "the window of the table" : "the table",
                  table_of(assignment), old_rows, new_rows,
                  lost * 100 / static_cast<double>(old_rows), table.max_shrink,
                  source_of(assignment)));
}

Publication repeat_of(const Assignment& assignment, const OnceRecord& first) {
  Publication repeat{.already_published = true};
  const LoadRequest& request = assignment.request;
  const bool comparable = !request.fingerprint.empty() && !first.fingerprint.empty();
  if (comparable && request.fingerprint == first.fingerprint) return repeat;
  repeat.warnings.push_back(fmt::format(
      "{} what job {} published in the table {} under --once {}, and was not loaded. To load it, "
      "use another key, or clear this one with `waybill forget`.",
      comparable ? "the source differs from" : "the source cannot be compared with",
      printable(first.job), table_of(assignment), quote(request.table.once)));
  return repeat;
}

void refuse_superseded(const Assignment& assignment) {
  throw Error(
      codes::superseded,
      fmt::format("a later load published into the table {} while this job was interrupted, "
                  "so this one published nothing. If its rows are still wanted, run it again.",
                  table_of(assignment)));
}

void check_bookmark(const Assignment& assignment, const BookmarkMove& move,
                    std::string_view stored) {
  if (stored == move.from) return;
  throw Error(codes::superseded,
              fmt::format("another load from {} published into the table {} meanwhile, so this one "
                          "published nothing. Run it again to load what is still missing.",
                          source_of(assignment), table_of(assignment)));
}

void refuse_duplicate_key(const Assignment& assignment, std::string_view key) {
  throw Error(codes::duplicate_key,
              fmt::format("{} has the key {} more than once. Nothing was published. Mend it, or "
                          "choose a row with --on-duplicate first or last.",
                          source_of(assignment), printable(key)));
}

void refuse_referenced(const Assignment& assignment, std::string_view key,
                       std::string_view referring_table, std::string_view constraint) {
  throw Error(
      codes::row_still_referenced,
      fmt::format("{} lacks the row {} of the table {}, to which the table {} refers through "
                  "{}. Nothing was published. Add the row to the source, or remove the rows "
                  "that refer to it.",
                  source_of(assignment), printable(key), table_of(assignment),
                  quote(referring_table), quote(constraint)));
}

}  // namespace waybill
