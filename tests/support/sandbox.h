#pragma once

#include <gtest/gtest.h>

#include <list>
#include <nlohmann/json.hpp>

#include "tests/faults/board.h"
#include "tests/support/inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"
#include "tests/support/test_target.h"
#include "tests/support/wait.h"

namespace waybill::test {

using fault::alive;
using Json = nlohmann::json;

// A place to run the real programs, with a state directory and a HOME of its own and none of the
// caller's variables. When it ends it kills every process that ran in it, fails the test if a
// sanitizer reported on one, and shows the daemon's log if the test failed.
class Sandbox {
 public:
  Sandbox();
  Sandbox(Sandbox&&) = delete;
  ~Sandbox();

  // Files. Programs start in `path()`, so a bare name will do as an argument.

  std::filesystem::path path(const std::string& name = "") const { return root_ / "work" / name; }
  std::filesystem::path home() const { return root_ / "home"; }
  std::filesystem::path state() const { return root_ / "state"; }
  std::filesystem::path socket() const { return state() / "waybill.sock"; }
  // Returns the file's path.
  std::string write(const std::string& name, std::string_view content) const;
  // Writes the file that every daemon started from now on reads, and returns its path.
  std::string write_config(std::string_view toml) const;
  std::vector<std::string> spool_files() const { return files_under(state() / "spool"); }
  // The log file, and the standard error of daemons in the foreground.
  std::string log();

  // Commands. `waybill` starts a daemon by itself if there is none.

  // For every process started from now on.
  void set_variable(const std::string& name, const std::string& value) { variables_[name] = value; }
  // Adds the sandbox's variables and folder, for running another program, such as a shell, in it.
  // PATH then finds the programs under test.
  ProcessOptions inside(ProcessOptions options = {}) const;
  // `waybill ARGUMENTS`, in the background or to its end.
  Process start(Arguments arguments, const ProcessOptions& options = {}) const;
  Outcome run(const Arguments& arguments, const ProcessOptions& options = {}) const;
  Outcome run_with_input(const Arguments& arguments, std::string_view input) const;
  // `waybill ARGUMENTS --json`. Throws, which fails the test, unless it exits with `status`.
  Json json(Arguments arguments, int status = 0) const;
  // Polls `waybill status JOB` until the job is no longer running, and returns its report.
  Json wait_for_job(const std::string& job) const;

  // Processes.

  // Runs `waybilld ARGUMENTS` in the foreground, as a service, and waits until it listens.
  Process& start_daemon(Arguments arguments = {}, const ProcessOptions& options = {});
  // By the pid file; 0 unless that names a living daemon of this sandbox.
  pid_t daemon_pid() const;
  // Those alive, oldest first. The roles are waybill, waybilld, encoder and importer.
  std::vector<pid_t> processes(std::string_view role = "") const { return board_.processes(role); }
  // These send SIGKILL, and return when the processes have ended.
  void kill(std::string_view role) const { board_.kill(role); }
  void kill_daemon() const { board_.kill("waybilld"); }
  void kill_all() const { board_.kill_all(); }

  // Faults, as tests/faults/armed.cc and file_seam.cc describe them.

  // Such as "importer.after_import@2=kill". Replaces the earlier ones, in running processes too,
  // and starts every count afresh.
  void set_faults(std::string_view faults) const { board_.set_rules(faults); }
  // Hits are counted at every point, with or without a fault.
  uint64_t hits(std::string_view point) const { return board_.hits(point); }
  // Returns the process that is held.
  pid_t wait_for_hold(std::string_view point) const;
  // Waits for the hold first.
  void release(std::string_view point) const;

 private:
  Scratch root_;
  fault::Board board_;
  Environment variables_;
  std::list<Process> daemons_;
};

// A fixture for tests that hold for SQLite and PostgreSQL:
//
//   using Loading = EachTarget;
//   TEST_P(Loading, StoresEveryRow) { sandbox.json({"load", file, target->url()}); ... }
//   FOR_EACH_TARGET(Loading);
class EachTarget : public testing::TestWithParam<Engine> {
 protected:
  std::unique_ptr<TestTarget> target = make_target(GetParam());
  Sandbox sandbox;  // After the target, so that its processes end first.
};

#define FOR_EACH_TARGET(suite)                                                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(::waybill::test::engines_for(__FILE__)), \
                           testing::PrintToStringParamName())

}  // namespace waybill::test
