#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/protocol/client_messages.h"
#include "common/protocol/worker_messages.h"
#include "daemon/loop/link.h"

// Starts, watches and ends worker processes. It knows nothing of rows or SQL.
namespace waybill {

class Worker;

class Supervisor {
 public:
  Supervisor(Loop& loop, std::filesystem::path program, int64_t silence_ms);

  // How long a busy worker may give no sign of life.
  void set_silence(int64_t milliseconds) { silence_ms_ = milliseconds; }
  std::vector<WorkerStatus> statuses() const;

 private:
  friend class Worker;
  void reap();

  Loop& loop_;
  std::filesystem::path program_;
  int64_t silence_ms_;
  std::map<pid_t, Worker*> workers_;
};

// A place for one worker. Its process is started by the first task, and again after a death.
class Worker {
 public:
  struct Task {
    std::string body;
    int descriptor = -1;
    std::string job;
    std::string label;  // For `waybill status`.
  };

  Worker(Supervisor& supervisor, std::string role);
  Worker(Worker&&) = delete;
  ~Worker();

  // `done` is called once, later: with the reply or, once the process is gone, with `worker_died`.
  void run(const Task& task, std::function<void(WorkerReply)> done);

  // Whether the next task goes to the process that had the last one.
  bool running() const { return link_ != nullptr; }
  void kill();
  // Lets an idle process exit, and calls `gone`, later, when there is none.
  void stop(std::function<void()> gone);

 private:
  friend class Supervisor;
  void spawn();
  void on_parcel(const Parcel& parcel);
  void on_exit(int status);
  void watch_for_silence(int64_t silent_ms);

  Supervisor& supervisor_;
  WorkerStatus status_;
  std::unique_ptr<Link> link_;
  Timer timer_;
  std::string hung_;  // Why it was killed, if for silence.
  std::function<void(WorkerReply)> done_;
  std::function<void()> gone_;
};

}  // namespace waybill
