#include "daemon/journal/journal.h"
#include "tests/system/command_fixture.h"

namespace waybill::test::long_lists {
namespace {

using LongLists = CommandFixture;

TEST_F(LongLists, ListsThatTakeSeveralMessagesComeWholeAndInOrder) {
  constexpr size_t kJobs = 70;  // Of 1 MiB each, which is more than one message may hold.
  std::vector<Receipt> receipts(Journal::kPageReceipts + 1);
  for (size_t at = 0; at < receipts.size(); ++at) receipts[at].ordinal = at;
  std::filesystem::create_directory(sandbox.state());
  {
    Journal journal(sandbox.state() / "journal.db");
    for (size_t job = 1; job <= kJobs; ++job) {
      journal.save({.report = {.job = "job" + std::to_string(job),
                               .state = JobState::succeeded,
                               .warnings = {std::string(size_t{1} << 20, 'w')}}});
    }
    journal.replace_receipts("job1", receipts);
  }

  const Outcome jobs = shell("set -o pipefail; waybill jobs | grep -o '^job[0-9]*'");
  std::string newest_first;
  for (size_t job = kJobs; job > 0; --job) newest_first += "job" + std::to_string(job) + '\n';
  EXPECT_EQ(jobs.out, newest_first) << jobs;
  const Json listed = sandbox.json({"receipts", "job1"});
  ASSERT_EQ(listed.size(), receipts.size());
  EXPECT_EQ(listed.back().at("ordinal"), Journal::kPageReceipts);
}

}  // namespace
}  // namespace waybill::test::long_lists
