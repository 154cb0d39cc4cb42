// Times Waybill against each engine's own loader. tests/bench/run builds and runs it.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <thread>

#include "tests/bench/arena.h"
#include "tests/bench/orders.h"

namespace waybill::bench {
namespace {

constexpr uint64_t kSmallRows = 100;

struct Options {
  std::string file;
  uint64_t rows = 3'000'000;
  int runs = 5;
  std::vector<std::string> targets{"sqlite", "postgres"};
  std::vector<std::string> for_waybill;
};

struct Contender {
  std::string name;
  std::function<Run()> load;
  std::vector<Run> runs;

  std::vector<double> sorted(double Run::* figure) const {
    std::vector<double> values;
    for (const Run& run : runs) values.push_back(run.*figure);
    std::sort(values.begin(), values.end());
    return values;
  }

  double median(double Run::* figure) const {
    const std::vector<double> values = sorted(figure);
    return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  }
};

// Each round starts with another contender, so that none always follows the same one.
void take_turns(std::vector<Contender>& contenders, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (size_t turn = 0; turn < contenders.size(); ++turn) {
      Contender& contender = contenders[(round + turn) % contenders.size()];
      const Run& run = contender.runs.emplace_back(contender.load());
      const int64_t expected = contenders.front().runs.front().rows;
      if (run.rows != expected) {
        throw std::runtime_error(fmt::format("{} stored {} rows, but {} stored {}", contender.name,
                                             run.rows, contenders.front().name, expected));
      }
    }
  }
}

// The first contender is the peer.
void print(const std::vector<Contender>& contenders) {
  fmt::print("{:<24}{:>9}{:>16}{:>7} |{:>8}{:>8}{:>9}{:>10}{:>8}  (CPU s)\n", "", "median s",
             "range", "ratio", "command", "daemon", "encoders", "importers", "server");
  for (const Contender& one : contenders) {
    const std::vector<double> walls = one.sorted(&Run::wall);
    fmt::print(
        "{:<24}{:>9.3f}{:>16}{:>7.2f} |{:>8.2f}{:>8.2f}{:>9.2f}{:>10.2f}{:>8.2f}\n", one.name,
        one.median(&Run::wall), fmt::format("{:.3f}-{:.3f}", walls.front(), walls.back()),
        contenders.front().median(&Run::wall) / one.median(&Run::wall),
        one.median(&Run::command_cpu), one.median(&Run::daemon_cpu), one.median(&Run::encoder_cpu),
        one.median(&Run::importer_cpu), one.median(&Run::server_cpu));
  }
}

void compare(const std::string& target, const std::string& file, const std::string& small,
             const Options& options) {
  Arena arena(target == "postgres", options.for_waybill);
  std::vector<Contender> contenders{
      {arena.peer_name(), [&] { return arena.run_peer(file); }},
      {"waybill", [&] { return arena.run_waybill(file, "digest"); }},
      {"waybill --verify count", [&] { return arena.run_waybill(file, "count"); }}};
  const double peak = arena.peak_pss_mib(file);  // First, since it also warms the page cache.
  take_turns(contenders, options.runs);
  fmt::print("\n{}: {} rows\n", target, contenders.front().runs.front().rows);
  print(contenders);
  fmt::print("peak summed PSS of Waybill's processes: {:.0f} MiB\n", peak);

  std::vector<Contender> brief{{"waybill", [&] { return arena.run_waybill(small, "digest"); }}};
  take_turns(brief, options.runs);
  fmt::print("{} rows, with no daemon running: {:.0f} ms\n", kSmallRows,
             brief.front().median(&Run::wall) * 1000);
  std::fflush(stdout);
}

void benchmark(const Options& options) {
  const test::Scratch inputs;
  const std::filesystem::path file =
      options.file.empty() ? inputs / "orders.csv" : std::filesystem::absolute(options.file);
  if (options.file.empty()) write_orders(file, options.rows);
  write_orders(inputs / "small.csv", kSmallRows);
  fmt::print("{}, {:.1f} MB; {} runs each, turn about, on {} cores; scratch space in {}\n",
             file.filename().native(), static_cast<double>(file_size(file)) / 1e6, options.runs,
             std::thread::hardware_concurrency(), inputs.path().parent_path().native());
  for (const std::string& target : options.targets) {
    compare(target, file, inputs / "small.csv", options);
  }
}

}  // namespace
}  // namespace waybill::bench

int main(int count, char** arguments) try {
  waybill::bench::Options options;
  CLI::App app("Times Waybill against sqlite3 .import and psql \\copy. TMPDIR chooses the disk.");
  auto* file = app.add_option("FILE", options.file, "A CSV file with commas and a header")
                   ->check(CLI::ExistingFile);
  app.add_option("--rows", options.rows, "Without a file, how many rows to make")
      ->capture_default_str()
      ->excludes(file);
  app.add_option("--runs", options.runs, "Timed loads for each contender")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  app.add_option("--target", options.targets, "Both, unless one is named")
      ->check(CLI::IsMember({"sqlite", "postgres"}))
      ->allow_extra_args(false);
  app.add_option("--with", options.for_waybill, "An option for Waybill, as in --with=--encoders=1")
      ->allow_extra_args(false);
  CLI11_PARSE(app, count, arguments);
  waybill::bench::benchmark(options);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "bench: {}\n", error.what());
  return 1;
}
