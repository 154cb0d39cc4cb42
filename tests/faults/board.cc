#include "tests/faults/board.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <sstream>

#include "common/os/descriptor.h"

namespace waybill::fault {
namespace {

namespace fs = std::filesystem;

// Returns the size of the file just after this text. The bare system call passes the file seam by.
uint64_t append(const fs::path& path, std::string_view text) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!file || syscall(SYS_write, file.get(), text.data(), text.size()) < 0) return 0;
  return lseek(file.get(), 0, SEEK_CUR);
}

void replace(const fs::path& path, std::string_view text) {
  const fs::path draft = path.parent_path() / ("draft." + std::to_string(gettid()));
  append(draft, text);
  std::error_code folder_is_gone;
  fs::rename(draft, path, folder_is_gone);
}

std::optional<std::string> contents(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

// Empty if the process has ended. The fields are those of proc(5), counted from the state.
std::string start_time(pid_t pid) {
  const std::string stat = contents("/proc/" + std::to_string(pid) + "/stat").value_or("");
  std::istringstream words(stat.substr(stat.rfind(')') + 1));
  std::array<std::string, 20> fields;
  for (std::string& field : fields) words >> field;
  // Its files and locks last as long as its last thread.
  const bool ended = (fields[0] == "Z" || fields[0] == "X") && std::stoi(fields[17]) <= 1;
  return ended ? "" : fields[19];
}

}  // namespace

bool alive(pid_t pid) { return !start_time(pid).empty(); }

fs::path Board::file(std::string_view kind, std::string_view point) const {
  return folder_ / std::string(kind).append(".").append(point);
}

std::optional<std::string> Board::rules() const { return contents(folder_ / "rules"); }

void Board::set_rules(std::string_view rules) const {
  replace(folder_ / "rules", "");
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (entry.path().filename().native().starts_with("hits.")) fs::remove(entry);
  }
  replace(folder_ / "rules", rules);
}

uint64_t Board::hit(std::string_view point) const { return append(file("hits", point), "."); }

uint64_t Board::hits(std::string_view point) const {
  return contents(file("hits", point)).value_or("").size();
}

void Board::hold(std::string_view point) const {
  replace(file("held", point), std::to_string(getpid()));
  while (holder(point) != 0) usleep(2000);
}

pid_t Board::holder(std::string_view point) const {
  return std::stoi(contents(file("held", point)).value_or("0"));
}

void Board::release(std::string_view point) const { fs::remove(file("held", point)); }

void Board::enrol(std::string_view role) const {
  std::ostringstream line;
  line << getpid() << ' ' << start_time(getpid()) << ' ' << role << '\n';
  append(folder_ / "processes", line.str());
}

std::vector<pid_t> Board::processes(std::string_view role) const {
  std::istringstream lines(contents(folder_ / "processes").value_or(""));
  std::vector<pid_t> found;
  pid_t pid = 0;
  for (std::string started, its_role; lines >> pid >> started >> its_role;) {
    if ((role.empty() || role == its_role) && start_time(pid) == started) found.push_back(pid);
  }
  return found;
}

void Board::kill(std::string_view role) const {
  std::vector<pid_t> victims = processes(role);
  std::erase(victims, getpid());
  for (const pid_t pid : victims) ::kill(pid, SIGKILL);
  for (const pid_t pid : victims) {
    while (::kill(pid, 0) == 0 && alive(pid)) usleep(500);
  }
}

void Board::kill_all() const {
  kill("waybill");
  kill("waybilld");
  kill("");
}

}  // namespace waybill::fault
