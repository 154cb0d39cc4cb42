#include "daemon/journal/journal_thread.h"

#include "common/fault/fault.h"

namespace waybill {

void JournalThread::run(std::function<void(Journal&)> work, Done done) {
  thread_.post([this, work = std::move(work), done = std::move(done)]() mutable {
    std::optional<Failure> failure;
    try {
      work(journal_);
    } catch (const std::exception&) {
      failure = current_failure();
      // The journal's troubles are the machine's, whatever SQLite's words for them would mean in a
      // target.
      if (!failure->is(codes::disk_full)) failure = make_failure(codes::io_error, failure->message);
    }
    work = nullptr;
    loop_.post([done = std::move(done), failure] { done(failure); });
  });
}

void JournalThread::write(const std::string& step, std::function<void(Journal&)> work, Done done) {
  run(
      [step, work = std::move(work)](Journal& journal) {
        fault::point("daemon.before_" + step);
        work(journal);
        fault::point("daemon.after_" + step);
      },
      std::move(done));
}

void JournalThread::save(const std::string& step, const JobRecord& record, Done done) {
  write(step, [record](Journal& journal) { journal.save(record); }, std::move(done));
}

}  // namespace waybill
