#include "common/text/printable.h"
#include "daemon/clients/session.h"
#include "daemon/jobs/admission.h"

// The part of Session that cancels, pauses, resumes, flushes, drains and shuts down.
namespace waybill {
namespace {

Failure why_stopped(const Steer& request) {
  if (!request.cause) {
    return make_failure(codes::cancelled, "the load was cancelled. Nothing was published.");
  }
  return make_failure(codes::source_failed, printable(request.cause->message));
}

}  // namespace

void Session::on(const Steer& request) {
  if (submitted_) {
    stop_wanted_ = why_stopped(request);
    if (std::exchange(recalling_, false)) send({*stop_wanted_});
    if (job_) desk_.jobs.stop(job_, *stop_wanted_);
    if (job_ && request.cause) desk_.jobs.blame_source(job_, *stop_wanted_);
    return;
  }
  if (request.action == Action::drain) return drain();
  if (request.action == Action::resume && request.job.empty()) return resume_all();
  with_job(request.job, [this, request](const JobPtr& job) {
    job_ = job;
    const Action action = request.action;
    const auto answer = guarded([this] { send({report(*job_)}); });
    if (action == Action::flush) {
      return desk_.jobs.flush(job, guarded([this, answer](const std::optional<Failure>& failure) {
                                failure ? send({*failure}) : answer();
                              }));
    }
    if (action == Action::pause) desk_.jobs.pause(job);
    if (action == Action::resume) desk_.jobs.resume(job);
    if (action == Action::cancel) desk_.jobs.stop(job, why_stopped(request));
    if (action == Action::cancel && (job->run || job->recording_end)) {
      job->watchers[this] = answer;
    } else {
      // After the journal has taken the change.
      desk_.plant.journal.run([](Journal&) {},
                              [answer](const std::optional<Failure>&) { answer(); });
    }
  });
}

void Session::drain() {
  if (!is_admin(user_)) throw Error(codes::not_allowed, "only this daemon's owner may drain it.");
  desk_.jobs.barriers().drain(
      guarded([this, jobs = desk_.jobs.unfinished()](const std::optional<Failure>& failure) {
        if (failure) return send({*failure});
        JobList list;
        for (const JobPtr& job : jobs) list.jobs.push_back(report(*job));
        send({list});
      }));
}

void Session::resume_all() {
  const bool undoes_drain = is_admin(user_) && desk_.jobs.barriers().draining();
  if (undoes_drain) desk_.jobs.barriers().undo_drain();
  JobList resumed;
  for (const JobPtr& job : desk_.jobs.unfinished()) {
    const bool held = !job->run || job->record.paused || (undoes_drain && job->follows());
    if (!may_see(*job) || !held) continue;
    desk_.jobs.resume(job);
    resumed.jobs.push_back(report(*job));
  }
  send({resumed});
}

void Session::on(const Shutdown& /*request*/) {
  if (!is_admin(user_)) {
    throw Error(codes::not_allowed, "only this daemon's owner may shut it down.");
  }
  send({Accepted{}});
  link_.keep_open_until_exit();
  desk_.shut_down();
}

}  // namespace waybill
