#include "tests/support/process.h"

#include <fcntl.h>
#include <grp.h>
#include <pty.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tests/support/wait.h"

namespace waybill::test {
namespace {

int checked(int result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

Descriptor memory_file() {
  Descriptor file(checked(memfd_create("output", MFD_CLOEXEC), "memfd_create"));
  checked(fcntl(file.get(), F_SETFL, O_APPEND), "fcntl");
  return file;
}

std::string contents(const Descriptor& file) {
  std::string text(lseek(file.get(), 0, SEEK_END), '\0');
  checked(static_cast<int>(pread(file.get(), text.data(), text.size(), 0)), "pread");
  return text;
}

std::vector<char*> pointers(Arguments& strings) {
  std::vector<char*> list;
  for (std::string& text : strings) list.push_back(text.data());
  list.push_back(nullptr);
  return list;
}

Arguments variables(Environment environment) {
  for (const char* name : {"PATH", "TMPDIR"}) {
    if (const char* value = std::getenv(name)) environment.emplace(name, value);
  }
  Arguments list;
  for (const auto& [name, value] : environment) list.push_back(std::string(name) + '=' += value);
  return list;
}

[[noreturn]] void give_up(const char* step) {
  perror(step);
  _exit(127);
}

// Runs between fork and exec, so it allocates nothing.
[[noreturn]] void become(char** arguments, char** environment, std::vector<int>& descriptors,
                         const ProcessOptions& options) {
  const int count = static_cast<int>(descriptors.size());
  for (int& descriptor : descriptors) descriptor = fcntl(descriptor, F_DUPFD, count);
  for (int number = 0; number < count; ++number) dup2(descriptors[number], number);
  closefrom(count);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  if (!options.folder.empty() && chdir(options.folder.c_str()) != 0) give_up("chdir");
  int program = -1;
  if (const std::optional<Identity>& who = options.identity) {
    // The build may lie in a folder that the other user cannot enter.
    program = open(arguments[0], O_RDONLY | O_CLOEXEC);
    if (setgroups(who->other_groups.size(), who->other_groups.data()) != 0 ||
        setgid(who->group) != 0 || setuid(who->user) != 0) {
      give_up("setuid");
    }
  }
  prctl(PR_SET_PDEATHSIG, options.last_signal);
  if (program >= 0) fexecve(program, arguments, environment);
  execvpe(arguments[0], arguments, environment);
  give_up(arguments[0]);
}

[[noreturn]] void fail(const std::string& what, const Outcome& outcome) {
  std::ostringstream message;
  message << what << outcome;
  throw std::runtime_error(message.str());
}

}  // namespace

nlohmann::json Outcome::json() const {
  nlohmann::json value = nlohmann::json::parse(out, nullptr, false);
  if (value.is_discarded()) fail("the output is not JSON", *this);
  return value;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "\nstatus: " << outcome.status << "\nstdout: " << outcome.out
                << "\nstderr: " << outcome.err;
}

Process::Process(const Arguments& arguments, const ProcessOptions& options)
    : last_signal_(options.last_signal), out_(memory_file()), err_(memory_file()) {
  std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> ends{};
  Descriptor its_input(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"));
  if (options.pipe_input) {
    checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
    its_input = Descriptor(ends[0]);
    input_ = Descriptor(ends[1]);
  }
  Descriptor its_terminal;
  if (options.terminal) {
    const winsize size{.ws_row = 24, .ws_col = 80};
    checked(openpty(&ends[0], &ends[1], nullptr, nullptr, &size), "openpty");
    terminal_ = Descriptor(ends[0]);
    its_terminal = Descriptor(ends[1]);
    checked(fcntl(terminal_.get(), F_SETFL, O_NONBLOCK), "fcntl");
  }
  std::vector<int> descriptors{its_input.get(), out_.get(),
                               its_terminal ? its_terminal.get() : err_.get()};
  for (const int descriptor : options.descriptors) descriptors.push_back(descriptor);

  Arguments words = arguments;
  Arguments settings = variables(options.environment);
  std::vector<char*> argv = pointers(words);
  std::vector<char*> envp = pointers(settings);
  pid_ = checked(fork(), "fork");
  if (pid_ == 0) become(argv.data(), envp.data(), descriptors, options);
}

Process::Process(Process&& other) noexcept
    : pid_(other.pid_),
      last_signal_(other.last_signal_),
      status_(std::exchange(other.status_, 0)),
      input_(std::move(other.input_)),
      out_(std::move(other.out_)),
      err_(std::move(other.err_)),
      terminal_(std::move(other.terminal_)),
      shown_(std::move(other.shown_)) {}

Process::~Process() {
  if (status_) return;
  kill(pid_, last_signal_);
  waitpid(pid_, nullptr, 0);
}

bool Process::write(std::string_view input) {
  while (!input.empty()) {
    const ssize_t taken = ::write(input_.get(), input.data(), input.size());
    if (taken < 0) return false;
    input.remove_prefix(taken);
  }
  return true;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

bool Process::running() {
  if (int status = 0; !status_ && checked(waitpid(pid_, &status, WNOHANG), "waitpid") != 0) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

std::string Process::out() const { return contents(out_); }

std::string Process::err() {
  if (!terminal_) return contents(err_);
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(terminal_.get(), block.data(), block.size())) > 0;) {
    shown_.append(block.data(), size);
  }
  return shown_;
}

Outcome Process::wait() {
  try {
    wait_until([&] {
      if (terminal_) err();
      return !running();
    });
  } catch (const std::runtime_error&) {
    fail("gave up waiting for a process to end", {-1, out(), err()});
  }
  return {status_.value_or(-1), out(), err()};
}

Outcome run(const Arguments& arguments, const ProcessOptions& options) {
  return Process(arguments, options).wait();
}

std::string output_of(const Arguments& arguments, const ProcessOptions& options) {
  const Outcome outcome = run(arguments, options);
  if (outcome.status != 0) fail(arguments.front() + " failed", outcome);
  return outcome.out;
}

}  // namespace waybill::test
