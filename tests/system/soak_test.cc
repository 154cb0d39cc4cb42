#include <cstdlib>
#include <random>
#include <thread>

#include "tests/system/load_fixture.h"

namespace waybill::test {
namespace {

constexpr int kSoakRows = 10'000;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoull(value);
}

// Kills at instants that no crash point names. tests/soak runs it for longer.
class Soak : public LoadFixture {
 protected:
  bool kill_something() {
    static constexpr std::array kVictims{"encoder",  "importer", "importer",
                                         "waybilld", "waybill",  ""};
    const std::string role = kVictims.at(random() % kVictims.size());
    const std::vector<pid_t> alive = sandbox.processes(role);
    if (alive.empty()) return false;
    if (role.empty()) {
      sandbox.kill_all();
    } else {
      kill(alive[random() % alive.size()], SIGKILL);
    }
    return true;
  }

  // Repeats a load, as cron would, until a command has printed its result. A command that is killed
  // after that has told its caller, who need not repeat it.
  void load_under_fire() {
    for (int shots = 1 + static_cast<int>(random() % 4);;) {
      Process load = sandbox.start(command({"--mode", "append", "--max-rows", "500"}));
      for (; shots > 0 && load.running(); --shots) {
        // Not a wait for anything: this picks the instant.
        std::this_thread::sleep_for(std::chrono::microseconds(random() % 80'000));
        if (load.running() && load.out().empty() && kill_something()) ++kills;
      }
      const Outcome outcome = load.wait();
      if (outcome.status == 0) return;
      if (outcome.status != 128 + SIGKILL) {
        ASSERT_EQ(outcome.json().at("error").at("retryable"), true) << outcome;
      } else if (!outcome.out.empty()) {
        return;
      }
    }
  }

  std::mt19937_64 random{setting("WAYBILL_SEED", 1)};
  uint64_t kills = 0;
};
FOR_EACH_TARGET(Soak);

TEST_P(Soak, RandomKillsLoseAndDoubleNothing) {
  int loads = 0;
  for (; kills < setting("WAYBILL_KILLS", 15) && !HasFailure(); ++loads) {
    const int64_t before = kSoakRows * (loads % 4);
    if (loads > 0 && before == 0) target->query("DROP TABLE t");
    std::filesystem::remove(sandbox.path("in.csv"));
    sandbox.write("in.csv", make_csv(kSoakRows, before + 1));
    load_under_fire();
    expect_rows(before + kSoakRows);
  }
  std::cout << GetParam() << ": " << kills << " kills in " << loads << " loads\n";
}

}  // namespace
}  // namespace waybill::test
