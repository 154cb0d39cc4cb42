#include <fstream>

#include "tests/system/command_fixture.h"

namespace waybill::test::changing_files {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class ChangingFiles : public CommandFixture {
 protected:
  Process paused_writer() const {
    Process writer({"bash", "-c", "exec 3>>orders.csv; echo open; read -r"},
                   sandbox.inside({.pipe_input = true}));
    wait_until([&] { return !writer.out().empty(); }, "the writer");
    return writer;
  }

  // Calls `meddle` when the start of a large file has been read, and its end has not.
  Outcome load_while(const std::function<void(const fs::path&)>& meddle) const {
    const fs::path file = sandbox.write("large.csv", make_csv(kLarge));
    sandbox.set_faults(std::string(kHold) + "=hold");
    Process load = sandbox.start({"load", file, target->url(), "--max-rows", "5000", "--json"});
    sandbox.wait_for_hold(kHold);
    meddle(file);
    sandbox.release(kHold);
    return load.wait();
  }

  static void overwrite(const fs::path& file, std::string_view name) {
    const auto time = fs::last_write_time(file);
    std::fstream(file).seekp(static_cast<std::streamoff>(make_csv(1).rfind("name"))) << name;
    fs::last_write_time(file, time);
  }

  static constexpr int64_t kLarge = 250'000;
};

TEST_F(ChangingFiles, AFileThatAnotherProgramHasOpenForWritingIsRefused) {
  const Process writer = paused_writer();
  sandbox.write("other.csv", make_csv(1));
  for (const std::string sources : {"orders.csv", "other.csv orders.csv", "- <orders.csv"}) {
    const Outcome outcome = shell("waybill load " + sources + " $TARGET --table orders");
    EXPECT_EQ(outcome.status, 3) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("source_changed"));
    EXPECT_THAT(outcome.err, HasSubstr("--allow open-file"));
  }
  expect_no_trace();
  sandbox.json({"plan", "orders.csv", target->url()});
  sandbox.json(load({"--allow", "open-file"}));
  EXPECT_EQ(target->count("orders"), kRows);
}

TEST_F(ChangingFiles, NeitherAReaderNorTheProgramThatWaitsForTheLoadIsAWriter) {
  {
    const std::ofstream ours(sandbox.path("orders.csv"), std::ios::app);
    EXPECT_EQ(shell("waybill load orders.csv $TARGET --table a; exit").status, 0);
  }
  const std::ifstream reader(sandbox.path("orders.csv"));
  sandbox.json(load());
  EXPECT_EQ(target->count("a") + target->count("orders"), 2 * kRows);
}

TEST_F(ChangingFiles, AFileThatIsRewrittenAtTheSameSizeAndTimeIsRefused) {
  const Outcome outcome = load_while([](const fs::path& file) { overwrite(file, "NAME"); });
  EXPECT_EQ(outcome.status, 3) << outcome;
  EXPECT_EQ(outcome.json().at("error").at("code"), "source_changed");
  expect_no_trace();
}

TEST_F(ChangingFiles, ANewModeOrNameOrTheSameBytesAgainAreNoChange) {
  const Outcome outcome = load_while([](const fs::path& file) {
    overwrite(file, "name");
    fs::permissions(file, fs::perms::owner_read);
    fs::rename(file, file.native() + ".done");
  });
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(target->count("large"), kLarge);
}

}  // namespace
}  // namespace waybill::test::changing_files
