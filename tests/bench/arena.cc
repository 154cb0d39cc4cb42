#include "tests/bench/arena.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "tests/bench/usage.h"
#include "tests/faults/board.h"
#include "tests/support/paths.h"
#include "tests/support/sql.h"
#include "tests/support/wait.h"

namespace waybill::bench {
namespace {

namespace fs = std::filesystem;
using test::Arguments;

void expect_success(test::Process& process) {
  const test::Outcome outcome = process.wait();
  if (outcome.status != 0) throw std::runtime_error("a load failed: " + outcome.err);
}

}  // namespace

Arena::Arena(bool postgres, Arguments options) : options_(std::move(options)) {
  using test::PostgresServer;
  if (postgres) server_ = std::make_unique<PostgresServer>(PostgresServer::Settings::stock);
}

Arena::~Arena() {
  if (const pid_t left = daemon(); left != 0) kill(left, SIGKILL);
}

std::string Arena::url() const {
  return server_ ? server_->url("postgres") : (folder_ / "target/bench.db").native();
}

test::ProcessOptions Arena::environment() const {
  return {.environment = {{"HOME", folder_.path()}, {"WAYBILL_STATE_DIR", folder_ / "state"}},
          .folder = folder_.path()};
}

Arguments Arena::waybill(const std::string& command, const std::string& file) const {
  Arguments arguments{
      test::shipped_program("waybill"), command, file, url(), "--table", "bench", "--json"};
  arguments.insert(arguments.end(), options_.begin(), options_.end());
  return arguments;
}

std::string Arena::create_table(const std::string& file) const {
  const auto plan = nlohmann::json::parse(test::output_of(waybill("plan", file), environment()));
  stop_daemon();
  std::vector<std::string> columns;
  for (const nlohmann::json& column : plan.at("columns")) {
    columns.push_back(fmt::format("c{} {}", columns.size(), column.at("type").get<std::string>()));
  }
  return fmt::format("CREATE TABLE bench ({})", fmt::join(columns, ", "));
}

pid_t Arena::daemon() const {
  pid_t pid = 0;
  std::istringstream(test::read_file(folder_ / "state/waybilld.pid")) >> pid;
  return fault::alive(pid) ? pid : 0;
}

void Arena::stop_daemon() const {
  const pid_t pid = daemon();
  test::output_of({test::shipped_program("waybill"), "shutdown"}, environment());
  test::wait_until([&] { return !fault::alive(pid); }, "the daemon to stop");
  fs::remove_all(folder_ / "state");
}

void Arena::clear() const {
  fs::remove_all(folder_ / "target");
  fs::create_directory(folder_ / "target");
  if (server_) {
    const std::unique_ptr<test::Sql> sql = test::connect_postgres(url());
    sql->query("DROP TABLE IF EXISTS bench");
    sql->query("CHECKPOINT");
  }
  sync();
}

Run Arena::time(const Arguments& command) const {
  const auto server_cpu = [&] { return server_ ? family_cpu_seconds(server_->pid()) : 0; };
  const double server_before = server_cpu();
  const double commands_before = reaped_cpu_seconds();
  const auto start = std::chrono::steady_clock::now();
  test::Process process(command, environment());
  siginfo_t ended{};
  waitid(P_PID, process.pid(), &ended, WEXITED | WNOWAIT);  // Process::wait would poll.
  Run run{.wall = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
  expect_success(process);
  run.command_cpu = reaped_cpu_seconds() - commands_before;
  run.server_cpu = server_cpu() - server_before;
  const auto sql = server_ ? test::connect_postgres(url()) : test::connect_sqlite(url());
  run.rows = std::stoll(sql->value("SELECT count(*) FROM bench"));
  return run;
}

Run Arena::run_peer(const std::string& file) {
  // A link spares the file's name two dialects of quoting.
  fs::remove(folder_ / "input.csv");
  fs::create_symlink(file, folder_ / "input.csv");
  clear();
  const std::string create = create_table(file);
  if (!server_)
    return time({"sqlite3", "-bail", url(), create, ".import --csv --skip 1 input.csv bench"});
  return time({test::postgres_program("psql"), "-X", "-v", "ON_ERROR_STOP=1", "-c", create, "-c",
               "\\copy bench FROM 'input.csv' (FORMAT csv, HEADER)", url()});
}

Run Arena::run_waybill(const std::string& file, const std::string& verify) {
  Arguments command = waybill("load", file);
  command.insert(command.end(), {"--verify", verify});
  clear();
  Run run = time(command);
  // Encoders outlive a job and importers do not, so the rest of the family's time is theirs.
  const pid_t pid = daemon();
  for (const pid_t worker : children(pid)) {
    if (command_line(worker).find(" encoder ") != std::string::npos) {
      run.encoder_cpu += cpu_time(worker).own;
    }
  }
  run.daemon_cpu = cpu_time(pid).own;
  run.importer_cpu = family_cpu_seconds(pid) - run.daemon_cpu - run.encoder_cpu;
  stop_daemon();
  return run;
}

double Arena::peak_pss_mib(const std::string& file) {
  clear();
  test::Process command(waybill("load", file), environment());
  double peak = 0;
  while (command.running()) {
    double sum = pss_mib(command.pid());
    if (const pid_t pid = daemon(); pid != 0) {
      sum += pss_mib(pid);
      for (const pid_t worker : children(pid)) sum += pss_mib(worker);
    }
    peak = std::max(peak, sum);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  expect_success(command);
  stop_daemon();
  return peak;
}

}  // namespace waybill::bench
