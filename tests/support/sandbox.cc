#include "tests/support/sandbox.h"

#include <cstdlib>
#include <iostream>
#include <sstream>

#include "tests/support/unix_socket.h"

namespace waybill::test {
namespace {

namespace fs = std::filesystem;

std::string inherited(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

Sandbox::Sandbox() : board_(root_ / "faults") {
  for (const char* name : {"work", "home", "faults", "reports"}) fs::create_directory(root_ / name);
  variables_ = {{"HOME", home()},
                {"PATH", test_program("") + ":" + inherited("PATH")},
                {"XDG_CONFIG_HOME", home() / ".config"},
                {"WAYBILL_STATE_DIR", state()},
                {"WAYBILL_FAULT_DIR", root_ / "faults"}};
  // A worker that a sanitizer stops is replaced, and the load succeeds; its report must not be
  // lost.
  for (const char* name : {"ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"}) {
    variables_[name] = inherited(name) + ":log_path=" + (root_ / "reports/report").native();
  }
}

Sandbox::~Sandbox() {
  kill_all();
  for (const std::string& name : files_under(root_ / "reports")) {
    const std::string report = read_file(root_ / "reports" / name);
    // The leak check of a process that is killed as it exits complains, but has found nothing.
    if (report.find("SUMMARY:") != std::string::npos ||
        report.find("runtime error:") != std::string::npos) {
      ADD_FAILURE() << report;
    }
  }
  if (testing::Test::HasFailure()) std::cerr << "The daemon's log:\n" << log();
}

std::string Sandbox::write(const std::string& name, std::string_view content) const {
  return write_file(path(name), content);
}

std::string Sandbox::write_config(std::string_view toml) const {
  const fs::path file = write_file(home() / ".config/waybill/waybill.toml", toml);
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  return file;
}

std::string Sandbox::log() {
  std::string text = read_file(state() / "waybilld.log");
  for (Process& daemon : daemons_) text += daemon.err();
  return text;
}

ProcessOptions Sandbox::inside(ProcessOptions options) const {
  options.environment.insert(variables_.begin(), variables_.end());
  if (options.folder.empty()) options.folder = path();
  return options;
}

Process Sandbox::start(Arguments arguments, const ProcessOptions& options) const {
  arguments.insert(arguments.begin(), test_program("waybill"));
  return Process(arguments, inside(options));
}

Outcome Sandbox::run(const Arguments& arguments, const ProcessOptions& options) const {
  return start(arguments, options).wait();
}

Outcome Sandbox::run_with_input(const Arguments& arguments, std::string_view input) const {
  Process command = start(arguments, {.pipe_input = true});
  command.write(input);
  command.close_input();
  return command.wait();
}

Json Sandbox::json(Arguments arguments, int status) const {
  arguments.emplace_back("--json");
  const Outcome outcome = run(arguments);
  if (outcome.status == status) return outcome.json();
  std::ostringstream message;
  message << "expected status " << status << " from waybill";
  for (const std::string& argument : arguments) message << ' ' << argument;
  message << outcome;
  throw std::runtime_error(message.str());
}

Json Sandbox::wait_for_job(const std::string& job) const {
  Json report;
  wait_until(
      [&] {
        report = run({"status", job, "--json"}).json();
        return report.at("state") != "running";
      },
      "the end of job " + job);
  return report;
}

Process& Sandbox::start_daemon(Arguments arguments, const ProcessOptions& options) {
  arguments.insert(arguments.begin(), test_program("waybilld"));
  Process& daemon = daemons_.emplace_back(arguments, inside(options));
  wait_until([&] { return !daemon.running() || connect_socket(socket()); }, "the daemon to listen");
  return daemon;
}

pid_t Sandbox::daemon_pid() const {
  pid_t named = 0;
  std::istringstream(read_file(state() / "waybilld.pid")) >> named;
  for (const pid_t pid : processes("waybilld")) {
    if (pid == named) return pid;
  }
  return 0;
}

pid_t Sandbox::wait_for_hold(std::string_view point) const {
  pid_t holder = 0;
  wait_until([&] { return alive(holder = board_.holder(point)); },
             "a hold at " + std::string(point));
  return holder;
}

void Sandbox::release(std::string_view point) const {
  wait_until([&] { return board_.holder(point) != 0; }, "a hold at " + std::string(point));
  board_.release(point);
}

}  // namespace waybill::test
