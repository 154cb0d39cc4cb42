#include <cstdlib>
#include <iostream>
#include <random>

#include "tests/system/follow_fixture.h"

namespace waybill::test {
namespace follow_rotation {

using testing::HasSubstr;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

class FollowRotation : public FollowFixture {
 protected:
  void SetUp() override {
    FollowFixture::SetUp();
    // logrotate refuses a folder that others may write to.
    std::filesystem::create_directory(sandbox.path("logs"));
    std::filesystem::permissions(sandbox.path("logs"), std::filesystem::perms::owner_all);
  }

  // `how` is lines of logrotate's configuration.
  void logrotate(const std::string& how) {
    const std::string config =
        sandbox.write("logrotate.conf",
                      fmt::format("{} {{\nrotate 1000\n{}\n}}\n", sandbox.path(log).native(), how));
    std::filesystem::permissions(
        config, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    output_of({"/usr/sbin/logrotate", "--force", "--state", sandbox.path("rotated"), config});
  }

  // A writer that gives its header once, and knows nothing of rotations.
  std::string next_lines(int count) {
    std::string text = written == 0 && log.ends_with(".csv") ? "id,v\n" : "";
    for (int line = 0; line < count; ++line) {
      text += log.ends_with(".csv") ? fmt::format("{0},row {0}\n", ++written)
                                    : fmt::format("{{\"id\":{0},\"v\":\"row {0}\"}}\n", ++written);
    }
    return text;
  }

  void expect_every_line_once() {
    expect_rows(written);
    for (const auto& row : target->query("SELECT id, v FROM t")) {
      ASSERT_EQ(row.at(1), "row " + row.at(0));
    }
  }

  std::string log = "logs/app.csv";
};
FOR_EACH_TARGET(FollowRotation);

TEST_P(FollowRotation, LogrotateLosesNoLineBetweenBatchesOrWhileTheJobIsDown) {
  write(next_lines(5), log);
  std::string job = follow({}, log);
  flush(job);
  for (const char* how :
       {"copytruncate\ncompress", "create\ncompress", "copytruncate\ncompress\ndelaycompress"}) {
    for (const bool down : {false, true}) {
      SCOPED_TRACE(fmt::format("{}, down: {}", how, down));
      if (down) sandbox.json({"cancel", job});
      for (int turn = 0; turn < 3; ++turn) {
        write(next_lines(5), log);
        logrotate(how);
      }
      job = follow({}, log);
      EXPECT_THAT(warnings(flush(job)), testing::Not(HasSubstr("gone")));
      expect_every_line_once();
    }
  }
}

TEST_P(FollowRotation, RotationsThatLogrotateHasDeletedAreWarnedOf) {
  write(next_lines(1), log);
  const std::string job = follow({}, log);
  flush(job);
  for (int turn = 0; turn < 2; ++turn) {
    write(next_lines(1), log);
    logrotate("rotate 1\ncopytruncate\ncompress");
  }
  EXPECT_THAT(warnings(flush(job)), HasSubstr("may be gone"));
  EXPECT_EQ(rows("id"), "1 3");
}

TEST_P(FollowRotation, SedOnALoadedLineIsRefusedAndTheWayOnWorks) {
  write(next_lines(4), log);
  const std::string job = follow({}, log);
  flush(job);
  output_of({"sed", "-i", "2s/row/first row/", sandbox.path(log)});
  EXPECT_EQ(flush(job, 3).at("error").at("code"), "source_changed");
  expect_every_line_once();

  sandbox.json({"forget", target->url(), "--table", "t"});
  const std::string again = follow({"--start-at", "end"}, log);
  write(next_lines(2), log);
  flush(again);
  expect_every_line_once();
}

// WAYBILL_FOLLOW_STEPS makes it longer.
TEST_P(FollowRotation, EveryLineArrivesOnceThroughRandomRotationsCopiesAndKills) {
  const uint64_t seed = setting("WAYBILL_SEED", 1) + (postgres() ? 1000 : 0);
  std::cout << "WAYBILL_SEED=" << setting("WAYBILL_SEED", 1) << std::endl;
  std::mt19937_64 random(seed);
  const auto one_in = [&](uint64_t count) { return random() % count == 0; };
  if (one_in(2)) log = "logs/app.jsonl";
  const std::string source = one_in(2) ? log : log + '*';
  const std::string packing = std::array{"nocompress", "compress", "compress\ndelaycompress",
                                         "compress\ncompresscmd /usr/bin/zstd\ncompressext .zst"}
                                  .at(random() % 4);
  const Arguments flags{"--every", one_in(2) ? "5ms" : "50ms", "--batch-bytes", "4KiB"};

  write(next_lines(3), log);
  std::string job = follow(flags, source);
  std::string unwritten;  // The writer's buffer ends anywhere.
  for (uint64_t step = setting("WAYBILL_FOLLOW_STEPS", 80); step > 0; --step) {
    const uint64_t choice = random() % 20;
    if (choice < 9) {
      unwritten += next_lines(1 + static_cast<int>(random() % 60));
      const size_t count = unwritten.size() - (one_in(2) ? 0 : random() % 6);
      write(unwritten.substr(0, count), log);
      unwritten.erase(0, count);
    } else if (choice < 12) {
      logrotate("copytruncate\n" + packing);
    } else if (choice < 14) {
      if (!unwritten.empty()) write(std::exchange(unwritten, {}) + next_lines(1), log);
      logrotate("create\n" + packing);
    } else if (choice == 14) {
      output_of({"cp", sandbox.path(log), sandbox.path(log + ".bak")});
    } else if (choice == 15) {
      sandbox.kill(one_in(2) ? "importer" : "encoder");
    } else if (choice == 16) {
      sandbox.kill_all();
    } else {
      job = follow(flags, source);
      if (one_in(2)) continue;
      flush(job);
      ASSERT_EQ(target->count("t"), written - (unwritten.empty() ? 0 : 1));
      if (one_in(2)) sandbox.json({"cancel", job});
    }
  }
  write(unwritten, log);
  flush(follow(flags, source));
  expect_every_line_once();
}

}  // namespace follow_rotation
}  // namespace waybill::test
