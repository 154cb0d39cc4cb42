// `status --profile`, `metrics` and the log.

#include <cstring>
#include <regex>
#include <set>
#include <sstream>

#include "common/protocol/channel.h"
#include "common/protocol/worker_messages.h"
#include "tests/system/command_fixture.h"

namespace waybill::test::measures {
namespace {

using testing::HasSubstr;
using testing::Not;

class Measures : public CommandFixture {
 protected:
  Measures() {
    std::filesystem::create_directory(sandbox.path("heard"));
    sandbox.set_variable("WAYBILL_FAULT_EAVESDROP", sandbox.path("heard"));
  }

  Json profiled(const std::string& job) const { return sandbox.json({"status", job, "--profile"}); }

  // What the encoder and the importer have been sent since the last call. What differs between any
  // two jobs is overwritten in place: the id, and the start and the fence, which a clock gives.
  std::vector<std::string> take_envelopes(const std::string& job) const {
    std::vector<std::string> heard;
    for (const char* name : {"heard/encoder", "heard/importer"}) {
      heard.push_back(read_file(sandbox.path(name)));
      std::filesystem::remove(sandbox.path(name));
    }
    std::set<std::string> own{job};
    const auto add = [&](uint64_t number) {
      own.emplace(reinterpret_cast<const char*>(&number), sizeof number);
    };
    for (std::string_view rest = heard[1]; !rest.empty();) {
      uint32_t size = 0;
      std::memcpy(&size, &rest[kHeaderBytes - sizeof size], sizeof size);
      const auto task = from_wire<ImporterTask>(rest.substr(kHeaderBytes, size));
      if (task.assignment) add(task.assignment->started_ms);
      if (const auto* import = std::get_if<Import>(&task.body)) add(import->fence);
      rest.remove_prefix(kHeaderBytes + size);
    }
    for (std::string& bytes : heard) {
      for (const std::string& part : own) {
        for (size_t at = 0; (at = bytes.find(part, at)) != std::string::npos;) {
          bytes.replace(at, part.size(), part.size(), '#');
        }
      }
    }
    return heard;
  }
};

TEST_F(Measures, NeitherAProfileNorMetricsChangeAnEnvelopeByAByte) {
  const auto envelopes = [&](bool measured) {
    std::filesystem::remove(sandbox.path("quiet.db"));
    sandbox.set_faults(std::string(kHold) + "@3=hold");
    const std::string job = sandbox
                                .json({"load", "orders.csv", "quiet.db", "--max-rows=10",
                                       "--encoders=1", "--importers=1", "--detach"})
                                .at("job");
    sandbox.wait_for_hold(kHold);
    if (measured) {
      EXPECT_GT(profiled(job).at("profile").at("import").at("tasks"), 2);
      EXPECT_EQ(sandbox.run({"metrics"}).status, 0);
    }
    sandbox.release(kHold);
    EXPECT_EQ(sandbox.wait_for_job(job).at("state"), "succeeded");
    return take_envelopes(job);
  };
  const auto unmeasured = envelopes(false);
  for (const std::string& bytes : unmeasured) EXPECT_GT(bytes.size(), 100 * kChunks);
  EXPECT_EQ(envelopes(true), unmeasured);
}

TEST_F(Measures, AProfileNamesWhatHoldsAJobBackAndOutlivesTheDaemon) {
  sandbox.set_faults("importer.before_publish=hold");
  const std::string job = sandbox.json(load({"--detach"})).at("job");
  sandbox.wait_for_hold("importer.before_publish");
  wait_until([&] { return profiled(job).at("bottleneck") == "publish"; });
  sandbox.release("importer.before_publish");
  const Json report = sandbox.wait_for_job(job);
  EXPECT_FALSE(report.contains("profile"));
  sandbox.json({"shutdown"});

  const Json profile = profiled(job).at("profile");
  double seconds = 0;
  for (const char* name : {"source", "encode", "import", "audit", "publish", "waiting"}) {
    seconds += profile.at(name).at("seconds").get<double>();
  }
  EXPECT_GT(seconds, 0);
  EXPECT_EQ(profile.size(), 6);
  EXPECT_EQ(profile.at("encode").at("tasks"), kChunks);
  EXPECT_EQ(profile.at("audit").at("tasks"), 1);
  EXPECT_THAT(sandbox.run({"status", job, "--profile"}).out, HasSubstr("\nBottleneck: "));
  EXPECT_EQ(sandbox.json({"status", "--profile"}, 2).at("error").at("code"), "bad_usage");
}

TEST_F(Measures, MetricsCountLoadsAndAreAllInTheManual) {
  const std::string job = start_held_job();
  EXPECT_THAT(sandbox.run({"metrics"}).out, HasSubstr("waybill_jobs{phase=\"loading\"} 1\n"));
  EXPECT_THAT(sandbox.run({"metrics"}).out, HasSubstr("waybill_job_rows{id=\"" + job));
  sandbox.release(kHold);
  sandbox.wait_for_job(job);
  sandbox.json(load(), 2);
  sandbox.json({"plan", "orders.csv", "other.db"});

  const std::string text = sandbox.run({"metrics"}).out;
  for (const char* line :
       {"\nwaybill_loads_total{outcome=\"succeeded\"} 1\n",
        "\nwaybill_loads_total{outcome=\"failed\"} 1\n",
        "\nwaybill_task_failures_total{code=\"table_exists\"} 1\n",
        "\nwaybill_staged_chunks_total 10\n", "\nwaybill_published_rows_total 100\n"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  EXPECT_THAT(text, Not(HasSubstr(job)));
  const std::regex valid(
      R"(# HELP \w+ .+|# TYPE \w+ (gauge|counter)|\w+(\{\w+="[^"]*"\})? [-+.e\d]+)");
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) EXPECT_TRUE(regex_match(line, valid)) << line;

  const Json metrics = sandbox.json({"metrics"});
  EXPECT_EQ(metrics.at("waybill_staged_rows_total").at("samples").at(0).at("value"), kRows);
  const std::string manual = read_file(in_source("docs/monitoring.md"));
  for (const auto& metric : metrics.items())
    EXPECT_THAT(manual, HasSubstr('`' + metric.key() + '`'));
}

TEST_F(Measures, AFollowJobCountsItsBatchesAndNotItsMarkers) {
  const std::string job = sandbox
                              .json({"load", "orders.csv", target->url(), "--follow", "--table",
                                     "t", "--mode", "append", "--detach"})
                              .at("job");
  for (int flush = 0; flush < 3; ++flush) sandbox.json({"flush", job});
  const Json report = profiled(job);
  EXPECT_EQ(report.at("profile").at("encode").at("tasks"), report.at("chunks"));
  const std::string text = sandbox.run({"metrics"}).out;
  EXPECT_THAT(text, HasSubstr("\nwaybill_published_rows_total 100\n"));
  EXPECT_THAT(text, HasSubstr("\nwaybill_loads_total{outcome=\"succeeded\"} 0\n"));
}

TEST_F(Measures, TheLogGoesToSystemdsJournalOnlyIfStandardErrorIsItsStream) {
  for (const char* stream : {"stat -Lc %d:%i /proc/$$/fd/2", "echo 1:1"}) {
    const bool systemds = stream[0] == 's';
    std::filesystem::remove(sandbox.path("heard/journal"));
    Process daemon({"bash", "-c", "JOURNAL_STREAM=$(" + std::string(stream) + ") exec waybilld"},
                   sandbox.inside());
    wait_until([&] { return std::filesystem::exists(sandbox.socket()); }, "the daemon");
    const std::string job = sandbox.json(load({"--mode", "replace"})).at("job");
    daemon.signal(SIGTERM);
    EXPECT_EQ(daemon.wait().err.find(job) == std::string::npos, systemds);
    const std::regex entry("MESSAGE=job " + job +
                           ": published[^\t]*\tPRIORITY=6\t.*\tWAYBILL_JOB=" + job);
    EXPECT_EQ(regex_search(read_file(sandbox.path("heard/journal")), entry), systemds);
    EXPECT_THAT(sandbox.log(), HasSubstr("job " + job + ": published"));
  }
}

}  // namespace
}  // namespace waybill::test::measures
