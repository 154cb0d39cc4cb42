#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tests/support/postgres_server.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

namespace waybill::bench {

// One load. All times are in seconds.
struct Run {
  int64_t rows = 0;  // Counted in the table afterwards.
  double wall = 0;
  double command_cpu = 0;
  double daemon_cpu = 0;
  double encoder_cpu = 0;
  double importer_cpu = 0;
  double server_cpu = 0;
};

// A target in which Waybill and the engine's own loader take turns. Each load makes a new table and
// starts with nothing left to write back. Waybill starts with no daemon and no journal, so that its
// time is the whole command's at its worst.
class Arena {
 public:
  // `options` go to each `waybill load` and `waybill plan`.
  Arena(bool postgres, test::Arguments options);
  Arena(Arena&&) = delete;
  ~Arena();

  std::string peer_name() const { return server_ ? "psql \\copy" : "sqlite3 .import"; }

  // Into a table with the types that Waybill would choose.
  Run run_peer(const std::string& file);
  Run run_waybill(const std::string& file, const std::string& verify);
  // Of all of Waybill's processes together. Sampling costs time, so this load is not timed.
  double peak_pss_mib(const std::string& file);

 private:
  std::string url() const;
  test::ProcessOptions environment() const;
  test::Arguments waybill(const std::string& command, const std::string& file) const;
  std::string create_table(const std::string& file) const;
  pid_t daemon() const;
  void stop_daemon() const;
  void clear() const;
  Run time(const test::Arguments& command) const;

  test::Scratch folder_;
  std::unique_ptr<test::PostgresServer> server_;
  test::Arguments options_;
};

}  // namespace waybill::bench
