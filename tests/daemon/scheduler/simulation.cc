#include "tests/daemon/scheduler/simulation.h"

#include <functional>
#include <memory>
#include <random>
#include <set>
#include <stdexcept>

#include "daemon/scheduler/scheduler.h"
#include "tests/daemon/scheduler/model_target.h"

namespace waybill::test {
namespace {

void check(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

// What dies with the daemon.
struct Run {
  std::set<uint64_t> frames;
  std::set<uint64_t> spool;
  std::set<uint64_t> attempts;  // Journalled, and not yet used by an import.
  std::set<size_t> busy_importers;
  std::set<uint64_t> staged;  // As CutFrames said.
  uint64_t next_ordinal = 0;
  uint64_t reading = 0;  // Changes when the source is closed, so that a read in flight is dropped.
  bool source_open = false;
  bool working = false;  // Holds one of the places.
  int in_flight = 0;
};

struct ModelJob {
  JobTerms journal;
  uint64_t chunks = 0;
  uint64_t content = 1;
  std::optional<uint64_t> outgrows_at;
  Millis down_until = 0;  // Of the target.
  int readings = 0;
  bool confirmed = false;
  bool ended = false;
  ModelTarget target;
  Run run;

  Receipt receipt(uint64_t ordinal) const {
    const Hash hash{content, (ordinal + 1) * 0x9E37'79B9'7F4A'7C15};
    return {ordinal, 10 + ordinal, hash, {10 + ordinal, hash}};
  }
  uint32_t generation() const { return journal.plan ? journal.plan->generation : 0; }
};

class World {
 public:
  World(uint64_t seed, std::map<std::string, int>& seen) : random_(seed), seen_(seen) {
    trouble_ = std::array{0, 2, 8, 25}.at(below(4));
    max_jobs_ = 1 + below(3);
    for (JobNumber number = 1 + below(4); number > 0; --number) {
      ModelJob& job = jobs_[number];
      job.chunks = 1 + below(12);
      job.journal.stream = percent(20);
      job.journal.limits = {.encoders = 1 + below(3),
                            .importers = 1 + below(3),
                            .max_pending = below(3),
                            .retry_for = percent(90) ? 300'000U : 50U,
                            .timeout = percent(trouble_) ? 1 + below(2000) : 0};
      job.target.max_writers = below(2);
      if (percent(20)) job.target.algorithm = Algorithm::none;
      if (!job.journal.stream && percent(15)) job.outgrows_at = below(job.chunks);
    }
  }

  void run() {
    start_daemon();
    for (int steps = 0; !all_ended(); ++steps) {
      check(steps < 100'000, "every job ends");
      const std::optional<Millis> wake = scheduler_->next_wake();
      check(wake || !agenda_.empty(), "an unfinished job waits for something");
      if (wake && (agenda_.empty() || *wake <= agenda_.begin()->first)) {
        now_ = std::max(now_, *wake);
        execute(scheduler_->tick(now_));
      } else {
        const auto next = agenda_.extract(agenda_.begin());
        now_ = next.key();
        next.mapped()();
      }
      if (below(1000) < static_cast<uint64_t>(trouble_)) interfere();
    }
  }

 private:
  uint64_t below(uint64_t bound) { return random_() % bound; }
  bool percent(int chance) { return static_cast<int>(below(100)) < chance; }
  bool all_ended() const {
    return std::ranges::all_of(jobs_, [](const auto& entry) { return entry.second.ended; });
  }

  void later(std::function<void()> action) {
    agenda_.emplace(now_ + static_cast<Millis>(below(percent(5) ? 500 : 10)), std::move(action));
  }
  void later_in_this_daemon(std::function<void()> action) {
    later([this, daemon = daemons_, action = std::move(action)] {
      if (daemon == daemons_) action();
    });
  }
  void tell(JobNumber number, const Event& event) {
    // A paused job gives up its place at once.
    if (const auto* pause = std::get_if<Pause>(&event)) {
      jobs_[number].journal.paused = pause->paused;
      jobs_[number].run.working = false;
    }
    execute(scheduler_->handle(number, event, now_));
  }
  void answer(JobNumber number, std::function<Event()> make) {
    ++jobs_[number].run.in_flight;
    later_in_this_daemon([this, number, make = std::move(make)] {
      --jobs_[number].run.in_flight;
      tell(number, make());
    });
  }
  // A failed write may or may not have reached the disk.
  void record(JobNumber number, std::optional<uint64_t> ordinal, std::function<void()> write) {
    answer(number, [this, ordinal, write = std::move(write)]() -> Event {
      const bool fails = below(2000) < static_cast<uint64_t>(trouble_);
      if (!fails || percent(50)) write();
      return Recorded{ordinal,
                      fails ? std::optional(make_failure(codes::disk_full, "")) : std::nullopt};
    });
  }

  void start_daemon() {
    ++daemons_;
    busy_encoders_.clear();
    scheduler_.emplace(max_jobs_);
    for (auto& [number, job] : jobs_) {
      if (!job.ended) add(number, daemons_ > 1);
    }
    execute(scheduler_->tick(now_));
  }

  void add(JobNumber number, bool recovered) {
    ModelJob& job = jobs_[number];
    job.run = {.reading = ++closings_};
    job.journal.recovered = recovered;
    scheduler_->add(number, job.journal);
    if (job.journal.paused) later_in_this_daemon([this, number] { tell(number, Pause{false}); });
  }

  void interfere() {
    const JobNumber number = 1 + below(jobs_.size());
    ModelJob& job = jobs_[number];
    auto& stage = job.target.stage;
    switch (below(7)) {
      case 0: return start_daemon();
      case 1:
        if (percent(90)) job.journal.stopped = make_failure(codes::cancelled, "");
        return tell(number, Stop{make_failure(codes::cancelled, "")});
      case 2: return tell(number, Stop{make_failure(codes::daemon_stopped, ""), true});
      case 3:
        tell(number, Pause{true});
        return later_in_this_daemon([this, number] { tell(number, Pause{false}); });
      case 4: return stage.reset();
      case 5:  // A crash of the server loses a commit that was not synchronous.
        if (stage) stage->receipts.erase(below(job.chunks));
        return;
      default:
        if (job.journal.complete) return;
        if (stage && percent(50)) {
          stage->tampered = job.target.algorithm != Algorithm::none;
        } else if (!job.journal.stream) {
          ++job.content;
          start_daemon();
        }
    }
  }

  void execute(const Commands& commands) {
    for (const auto& [number, command] : commands) {
      check(!jobs_[number].ended, "nothing is asked for an ended job");
      std::visit([this, n = number](const auto& it) { on(n, jobs_[n], it); }, command);
    }
  }

  void take_place(ModelJob& job) {
    check(!job.journal.paused, "a paused job starts nothing");
    job.run.working = true;
    const auto working =
        std::ranges::count_if(jobs_, [](const auto& it) { return it.second.run.working; });
    check(static_cast<size_t>(working) <= max_jobs_, "at most max_jobs run");
  }

  void read(JobNumber number, ModelJob& job, std::function<Event()> make) {
    take_place(job);
    if (!std::exchange(job.run.source_open, true)) ++job.readings;
    check(!job.journal.stream || job.readings == 1, "a stream is read once");
    later_in_this_daemon([this, number, &job, reading = job.run.reading, make = std::move(make)] {
      if (job.run.source_open && reading == job.run.reading) tell(number, make());
    });
  }

  void on(JobNumber number, ModelJob& job, const ReadSample& /*command*/) {
    read(number, job, [] { return Sampled{}; });
  }

  static void on(JobNumber /*number*/, ModelJob& job, const CutFrames& command) {
    job.run.next_ordinal = 0;
    job.run.staged.clear();
    for (const Receipt& receipt : command.receipts) job.run.staged.insert(receipt.ordinal);
  }

  void on(JobNumber number, ModelJob& job, const ReadFrame& /*command*/) {
    check(job.run.next_ordinal < job.chunks, "no frame is asked for after the last");
    read(number, job, [&job] {
      const Receipt receipt = job.receipt(job.run.next_ordinal++);
      FrameCut frame{
          receipt.ordinal, receipt.source_rows, 100, 100, 100, job.run.next_ordinal == job.chunks};
      if (job.run.staged.contains(frame.ordinal)) {
        frame.source_hash = receipt.source_hash;
      } else {
        job.run.frames.insert(frame.ordinal);
      }
      const Limits& limits = job.journal.limits;
      check(
          job.run.frames.size() <= std::max(limits.encoders, limits.importers) + limits.max_pending,
          "the slots bound the frames");
      return frame;
    });
  }

  void on(JobNumber number, ModelJob& job, const CloseSource& /*command*/) {
    check(std::exchange(job.run.source_open, false), "the source is closed once");
    job.run.reading = ++closings_;
    answer(number, [] { return SourceClosed{}; });
  }

  void on(JobNumber number, ModelJob& job, const Encode& command) {
    take_place(job);
    check(busy_encoders_.insert(command.encoder).second, "an encoder has one task at a time");
    check(job.run.frames.contains(command.ordinal), "the spool holds only chunks that have a slot");
    job.run.spool.insert(command.ordinal);
    answer(number, [this, &job, command]() -> Event {
      busy_encoders_.erase(command.encoder);
      if (percent(trouble_))
        return Encoded{command.encoder, {make_failure(codes::worker_died, "")}};
      if (job.outgrows_at == command.ordinal && job.generation() == 0) {
        ++seen_["widened"];
        return Encoded{command.encoder, {Outgrown{make_failure(codes::invalid_value, "")}}};
      }
      return Encoded{command.encoder, {SealedChunk{.receipt = job.receipt(command.ordinal)}}};
    });
  }

  void check_task(ModelJob& job, const RunTask& command) {
    check(command.importer < job.journal.limits.importers, "a job keeps to its importers");
    check(job.run.busy_importers.insert(command.importer).second,
          "an importer has one task at a time");
    if (!std::holds_alternative<Settle>(command.step)) take_place(job);
    if (std::holds_alternative<OpenStage>(command.step)) {
      check(job.journal.plan.has_value(), "the plan is journalled before there is a stage");
    }
    if (const auto* import = std::get_if<Import>(&command.step)) {
      const uint64_t ordinal = import->chunk.receipt.ordinal;
      check(job.run.attempts.erase(ordinal) == 1, "an attempt is journalled before each import");
      check(job.run.spool.contains(ordinal),
            "a chunk's file is kept until its receipt is accepted");
      check(job.target.max_writers == 0 || command.importer == 0, "one writer means one");
    }
    if (std::holds_alternative<Publish>(command.step)) {
      check(!job.journal.stream || job.confirmed, "a stream is confirmed before it is published");
      check(job.journal.complete.has_value(), "the journal knows before a publication starts");
    }
  }

  WorkerReply apply(ModelJob& job, const ImporterStep& step, uint32_t generation) {
    const bool was_published = job.target.published.has_value();
    WorkerReply reply = job.target.run(step, generation);
    if (was_published || !job.target.published) return reply;
    const ModelTarget::Stage& table = job.target.table.value();
    check(!job.ended, "nothing is published after its job has ended");
    check(!table.tampered, "a changed stage is not published");
    check(table.receipts.size() == job.chunks, "nothing is published early");
    check(!job.outgrows_at || table.generation == 1, "no stage of narrower types is published");
    for (const auto& [ordinal, receipt] : table.receipts) {
      check(receipt == job.receipt(ordinal), "each chunk of the source is published once");
    }
    return reply;
  }

  void on(JobNumber number, ModelJob& job, const RunTask& command) {
    check_task(job, command);
    const auto reply = std::make_shared<WorkerReply>(make_failure(codes::connection_lost, ""));
    const auto commit = [this, &job, step = command.step, generation = job.generation()] {
      return apply(job, step, generation);
    };
    const bool writes = std::holds_alternative<Import>(command.step) ||
                        std::holds_alternative<Publish>(command.step);
    if (now_ < job.down_until) {
      *reply = {make_failure(codes::target_unreachable, "")};
    } else if (!percent(trouble_)) {
      *reply = commit();
    } else if (percent(40)) {
      ++seen_["lost reply"];
      commit();
      if (percent(20)) job.down_until = now_ + static_cast<Millis>(below(3000));
    } else if (writes && percent(60)) {
      later([this, &job, commit, locks = job.target.exclusive_locks] {
        if (locks != job.target.exclusive_locks) return;
        ++seen_["late commit"];
        commit();
      });
    } else if (std::holds_alternative<Import>(command.step)) {
      *reply = {make_failure(percent(80) ? codes::chunk_damaged : codes::disk_full, "")};
    }
    answer(number, [&job, importer = command.importer, reply] {
      job.run.busy_importers.erase(importer);
      return TaskDone{importer, *reply};
    });
  }

  void on(JobNumber /*number*/, ModelJob& /*job*/, const KillEncoder& command) {
    check(busy_encoders_.contains(command.encoder), "only a busy encoder is killed");
  }
  static void on(JobNumber /*number*/, ModelJob& job, const KillImporter& command) {
    check(job.run.busy_importers.contains(command.importer), "only a busy importer is killed");
  }

  void on(JobNumber number, ModelJob& job, const RecordPlan& command) {
    record(number, {}, [&job, command] {
      job.journal.plan = command.plan;
      job.journal.complete.reset();
    });
  }
  void on(JobNumber number, ModelJob& /*job*/, const RecordStage& command) {
    if (!command.receipts.empty()) ++seen_["reused"];
    record(number, {}, [] {});
  }
  void on(JobNumber number, ModelJob& job, const RecordComplete& command) {
    record(number, {}, [&job, command] { job.journal.complete = command.totals; });
  }
  void on(JobNumber number, ModelJob& job, const RecordAttempt& command) {
    record(number, command.ordinal, [&job, command] { job.run.attempts.insert(command.ordinal); });
  }
  void on(JobNumber number, ModelJob& job, const AcceptReceipt& command) {
    record(number, command.receipt.ordinal, [&job, ordinal = command.receipt.ordinal] {
      job.run.frames.erase(ordinal);
      job.run.spool.erase(ordinal);
    });
  }
  void on(JobNumber number, ModelJob& job, const AskClient& /*command*/) {
    later_in_this_daemon([this, number, &job] {
      job.confirmed = true;
      tell(number, Confirmed{});
    });
  }
  void on(JobNumber number, ModelJob& job, const DiscardChunks& /*command*/) {
    check(job.run.in_flight == 0, "chunks are discarded only when nothing is in flight");
    job.run.frames.clear();
    job.run.spool.clear();
    job.run.attempts.clear();
    answer(number, [] { return Recorded{}; });
  }
  void on(JobNumber number, ModelJob& /*job*/, const StopImporters& /*command*/) {
    answer(number, [] { return Recorded{}; });
  }

  void on(JobNumber number, ModelJob& job, const Finish& finish) {
    check(job.run.in_flight == 0 && !job.run.source_open && job.run.spool.empty(),
          "a finished job holds nothing");
    check(finish.publication.has_value() != finish.failure.has_value(), "a job has one outcome");
    job.run.working = false;
    ++seen_[finish.failure ? finish.failure->code : "published"];
    if (finish.parked) {
      return later_in_this_daemon([this, number] {
        add(number, true);
        execute(scheduler_->tick(now_));
      });
    }
    job.ended = true;
    check(finish.publication.has_value() == job.target.published.has_value(),
          "the outcome is the truth");
    check(!job.target.stage || finish.untidy, "an ended job leaves no stage, or says so");
    check(trouble_ > 0 || finish.publication, "a job that meets no trouble is published");
  }

  std::mt19937_64 random_;
  std::map<std::string, int>& seen_;
  int trouble_ = 0;  // In percent, for each task.
  size_t max_jobs_ = 1;
  Millis now_ = 1;
  uint64_t daemons_ = 0;
  uint64_t closings_ = 0;
  std::optional<Scheduler> scheduler_;
  std::map<JobNumber, ModelJob> jobs_;
  std::set<size_t> busy_encoders_;
  std::multimap<Millis, std::function<void()>> agenda_;
};

}  // namespace

void simulate(uint64_t seed, std::map<std::string, int>& seen) { World(seed, seen).run(); }

}  // namespace waybill::test
