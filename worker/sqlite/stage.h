#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/protocol/worker_messages.h"
#include "common/sqlite/database.h"
#include "worker/sqlite/chunk_table.h"
#include "worker/sqlite/stage_file.h"
#include "worker/target/scan.h"

// A stage is a database of three tables:
//
//   the rows           under the name of the target's table
//   _waybill_stage     one row: whose stage it is, its fence, and the boot in which it was made
//   _waybill_receipts  a row for each chunk, committed with the chunk's rows
//
// It has a rollback journal and is never synced while it grows. That is proof against the death of
// any process but not of the machine, so a stage from another boot is not trusted.
//
// A stage that is to become the database is *finalised* first: the last two tables give way to the
// receipt of the publication, and the table gets its indexes, statistics and records.
namespace waybill::sqlite {

[[noreturn]] void throw_stage_lost(const Assignment& assignment, std::string_view why);

// A connection to a stage. The file outlives it.
class Stage {
 public:
  Stage(const Assignment& assignment, const StageFile& file);

  // Makes the tables in an empty file.
  StageState create();
  // Raises the fence. Throws unless the stage is sound.
  StageState reopen();

  Imported import(const Import& task, std::string_view bytes);
  Ranges survey(const Survey& task);
  Digest audit(const Audit& task);

  // Throws unless the stage, finalised or not, holds exactly what is to be published. The caller
  // holds the stage's lock, so the fence stays where it is.
  void check_complete(const Publish& task);
  // Does nothing if it has been done.
  Publication finalise(const Publish& task);

 private:
  // Throws `stage_lost` unless this is the stage of this job, plan and boot.
  uint64_t read_fence();
  void check_fence(uint64_t fence);
  void check_receipts(const Totals& totals);
  void check_rows(uint64_t rows);
  std::vector<Receipt> read_receipts(int64_t first, int64_t last);
  uint64_t count_rows();

  const Assignment& assignment_;
  const StageFile& file_;
  Database database_;
  ChunkTable chunks_;
};

}  // namespace waybill::sqlite
