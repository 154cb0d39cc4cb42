#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <iosfwd>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/descriptor.h"

namespace waybill::test {

using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

// Only root can start a process as another user. The ids need not be in the password file.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> other_groups;
};

struct ProcessOptions {
  Environment environment;           // A child inherits only PATH and TMPDIR.
  std::filesystem::path folder;      // Where it starts, if not here.
  bool pipe_input = false;           // Standard input is fed by `write`, and not /dev/null.
  bool terminal = false;             // Standard error is a terminal of 80 columns.
  std::optional<Identity> identity;  // Of the child, if not ours.
  std::vector<int> descriptors;      // Become 3, 4, ... in the child.
  int last_signal = SIGKILL;         // Ends it when its Process, or the thread that made it, ends.
};

struct Outcome {
  int status = 0;  // As a shell has it: the exit status, or 128 + the signal.
  std::string out;
  std::string err;

  // Standard output, parsed. Throws, showing everything, if it is not JSON.
  nlohmann::json json() const;
};

// For `EXPECT_EQ(outcome.status, 0) << outcome`.
std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A child process, which does not outlive this object. Its output is kept in memory, so it never
// waits for a reader, except on a terminal.
class Process {
 public:
  // The first argument is a path, or a name to look for in PATH.
  explicit Process(const Arguments& arguments, const ProcessOptions& options = {});
  Process(Process&& other) noexcept;
  ~Process();

  pid_t pid() const { return pid_; }
  // Blocks while the pipe is full. False if the child has closed its end.
  bool write(std::string_view input);
  void close_input() { input_ = Descriptor(); }
  // Does nothing once the child has ended.
  void signal(int number);
  bool running();

  // What it has written so far.
  std::string out() const;
  std::string err();

  // Throws if the child is still running after kPatience. Standard input stays open.
  Outcome wait();

 private:
  pid_t pid_ = 0;
  int last_signal_;
  std::optional<int> status_;
  Descriptor input_;
  Descriptor out_;
  Descriptor err_;
  Descriptor terminal_;
  std::string shown_;
};

// Runs a program to its end.
Outcome run(const Arguments& arguments, const ProcessOptions& options = {});

// Returns its standard output, and throws unless it exits with 0.
std::string output_of(const Arguments& arguments, const ProcessOptions& options = {});

}  // namespace waybill::test
