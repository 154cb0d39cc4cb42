#pragma once

#include <gmock/gmock.h>

#include "tests/support/sandbox.h"

namespace waybill::test {

// A sandbox with orders.csv, and a SQLite target to load it into.
class CommandFixture : public testing::Test {
 protected:
  static constexpr int64_t kRows = 100;
  static constexpr int64_t kChunks = 10;

  CommandFixture() { sandbox.write("orders.csv", make_csv(kRows)); }

  // The arguments that load orders.csv into the table `orders`, in kChunks chunks.
  Arguments load(const Arguments& flags = {}, const std::string& source = "orders.csv") const {
    Arguments arguments{"load", source, target->url(), "--table", "orders", "--max-rows", "10"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return arguments;
  }

  // Runs a line of bash, in which $TARGET is the target.
  Outcome shell(const std::string& line) const {
    return run({"bash", "-c", line}, sandbox.inside({.environment = {{"TARGET", target->url()}}}));
  }

  // Returns the id of a detached job, whose importer is then held with two chunks staged.
  std::string start_held_job() {
    sandbox.set_faults(std::string(kHold) + "@3=hold");
    std::string job = sandbox.json(load({"--detach"})).at("job");
    sandbox.wait_for_hold(kHold);
    return job;
  }

  Json status(const std::string& job) const { return sandbox.json({"status", job}); }
  Json newest_job() const { return sandbox.json({"jobs"}).at(0); }
  void wait_for_phase(const std::string& job, const std::string& phase) const {
    wait_until([&] { return status(job).at("phase") == phase; }, "the phase " + phase);
  }

  void expect_no_trace() const {
    EXPECT_THAT(target->tables(), testing::IsEmpty());
    EXPECT_THAT(target->stages(), testing::IsEmpty());
    EXPECT_THAT(sandbox.spool_files(), testing::IsEmpty());
  }

  static constexpr const char* kHold = "importer.before_import";
  std::unique_ptr<TestTarget> target = make_target(Engine::sqlite);
  Sandbox sandbox;
};

}  // namespace waybill::test
