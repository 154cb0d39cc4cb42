#include "worker/mssql/stage.h"

#include <fmt/core.h>

#include "common/fault/fault.h"
#include "common/tds/errors.h"
#include "common/text/printable.h"
#include "worker/mssql/rows.h"
#include "worker/mssql/statements.h"

namespace waybill::mssql {
namespace {

// Pages are of 8 KiB. Large objects are filed under the partition, and the rest under its heap.
constexpr const char* kSelectAllocation = R"(
  SELECT SUM(u.total_pages) * 8192 FROM sys.partitions p JOIN sys.allocation_units u
    ON u.container_id = CASE u.type WHEN 2 THEN p.partition_id ELSE p.hobt_id END
  WHERE p.object_id = OBJECT_ID({}))";

// Runs `work`, which names no tables but the batch's own, so that a missing one is `stage_lost`.
template <typename Work>
auto on_stage(const Batch& batch, Work work) {
  try {
    return work();
  } catch (const tds::ServerError& error) {
    if (error.number() != tds::number::kNoSuchObject) throw;
    throw_stage_lost(batch.stage(), "or its ledger was dropped");
  }
}

}  // namespace

void check_totals(Transaction& transaction, const Batch& batch, const Totals& totals) {
  if (total(on_stage(batch, [&] { return batch.receipts(transaction); })) != totals) {
    throw_stage_lost(batch.stage(), "lacks the receipts for what was read");
  }
}

uint64_t count_staged_rows(Transaction& transaction, const Batch& batch) {
  const std::string sql =
      fmt::format("SELECT COUNT_BIG(*) FROM {} WITH (TABLOCKX, HOLDLOCK)", batch.stage());
  return on_stage(batch, [&] { return transaction.run(sql).count(0, 0); });
}

StageState open_stage(Session& session, const OpenStage& task) {
  const Plan& plan = session.plan();
  const Batch batch(session.assignment(), plan);
  create_ledger_if_missing(session, batch.schema());
  Transaction transaction(session);
  transaction.lock_job(LockMode::exclusive);
  const auto record = batch.record(transaction);
  if (record && record->published) return {.fence = record->fence, .published = record->published};

  StageState state;
  bool sound =
      !task.reset && record && record->stage_intact && record->generation == plan.generation;
  if (sound) {
    state.receipts = batch.receipts(transaction);
    sound = count_staged_rows(transaction, batch) == total(state.receipts).digest.rows;
  }
  if (sound) {
    state.fence = batch.raise_fence(transaction, *record);
  } else {
    batch.drop_stage(transaction);
    transaction.run(create_stage(plan, session.assignment().request.table, batch.stage()));
    state = {.fence = batch.record_stage(transaction, record)};
  }
  fault::point("target.before_stage_commit");
  transaction.commit();
  return state;
}

Imported import_chunk(Session& session, const Import& task, std::string_view rows) {
  const Assignment& assignment = session.assignment();
  const Batch batch(assignment, session.plan());
  Imported imported{.receipt = task.chunk.receipt};
  const Receipt& receipt = task.chunk.receipt;

  // Whoever tried this chunk before keeps its lock until the outcome can be seen.
  Transaction transaction(session);
  transaction.lock_job(LockMode::shared,
                       chunk_lock(assignment.job, assignment.batch, receipt.ordinal));
  on_stage(batch, [&] {
    if (const auto earlier = batch.admit(transaction, task.fence, receipt)) {
      imported.receipt = *earlier;
      return;
    }
    const uint64_t copied = copy_rows(transaction, batch.stage(), receipt.ordinal, rows);
    if (copied == receipt.digest.rows) return;
    throw Error(codes::digest_mismatch,
                fmt::format("the stage {} took {} of a chunk's {} rows. Nothing was published. "
                            "Find what has altered it.",
                            printable(batch.stage()), copied, receipt.digest.rows));
  });
  fault::point("target.before_chunk_commit");
  transaction.commit();
  if (assignment.limits.stage_allocated_bytes_stop_threshold != 0) {
    imported.stage_bytes =
        session.run(fmt::format(kSelectAllocation, literal(batch.stage()))).count(0, 0);
  }
  return imported;
}

Ranges survey(Session& session, const Survey& task) {
  const Batch batch(session.assignment(), session.plan());
  Transaction transaction(session);
  transaction.lock_job(LockMode::shared);
  check_record(batch.stage(), batch.record(transaction), task.fence);
  check_totals(transaction, batch, task.totals);
  return all_ranges();
}

Digest audit_stage(Session& session, const Audit& task, AuditArm arm) {
  const Batch batch(session.assignment(), session.plan());
  Transaction transaction(session);
  transaction.lock_job(LockMode::shared);
  check_record(batch.stage(), batch.record(transaction), task.fence);
  const TableOptions& options = session.assignment().request.table;
  const Scan scan =
      task.as_published && chooses_rows(options)
          ? scan_of(session.plan(),
                    '(' + chosen_of_stage(session.plan(), options, batch.stage()) + ')', "",
                    task.range)
          : scan_of(session.plan(), batch.stage(), "TABLOCK", task.range);
  return on_stage(batch,
                  [&] { return arm(transaction.connection(), session.plan(), scan, task.checks); });
}

StageState settle(Session& session) {
  if (!session.assignment().plan) return {};  // Nothing is staged before there is one.
  const Batch batch(session.assignment(), session.plan());
  Transaction transaction(session);
  transaction.lock_job(LockMode::exclusive);
  StageState state;
  if (const auto record = batch.record(transaction)) state.published = record->published;
  batch.forget(transaction);
  transaction.commit();
  return state;
}

}  // namespace waybill::mssql
