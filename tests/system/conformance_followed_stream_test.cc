#include <regex>

#include "tests/system/follow_fixture.h"

namespace waybill::test {
namespace followed_stream {

class FollowedStream : public FollowFixture {
 protected:
  // With its first row published.
  Process start_stream(const Arguments& flags = {}) {
    Process command =
        sandbox.start(following(flags + Arguments{"--json"}, "-"), {.pipe_input = true});
    job = only_job();
    command.write("id,v\n1,a\n");
    flush(job);
    return command;
  }

  // The text of the file that the error names.
  static std::string saved(const Json& report) {
    const std::string message = report.at("error").at("message");
    std::smatch path;
    if (!std::regex_search(message, path, std::regex(R"(is in (\S+\.csv))"))) return "";
    EXPECT_EQ(std::filesystem::status(path.str(1)).permissions(),
              std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
    return read_file(path.str(1));
  }

  std::string job;
};
FOR_EACH_TARGET(FollowedStream);
FOR_SQL_SERVER(FollowedStream);

TEST_P(FollowedStream, AtSigtermWhatHasBeenReadIsPublishedAndNoFileIsLeft) {
  Process command = start_stream();
  command.write("2,b\n3,c\n");
  command.signal(SIGTERM);
  EXPECT_EQ(finish(std::move(command), 130).at("rows"), 3);
  EXPECT_EQ(rows(), "1:a 2:b 3:c");
  EXPECT_THAT(files_under(sandbox.state() / "unpublished"), testing::IsEmpty());
  expect_tidy();
}

TEST_P(FollowedStream, WhenItsWriterIsEndedTooHalfARecordIsSavedAndNotLoaded) {
  Process command = start_stream();
  command.write("2,b\n3,cut o");
  command.signal(SIGTERM);
  command.close_input();
  EXPECT_EQ(saved(finish(std::move(command), 130)), "id,v\n3,cut o");
  EXPECT_EQ(rows(), "1:a 2:b");
}

TEST_P(FollowedStream, ADaemonThatIsStoppedPublishesWhatItHasRead) {
  Process command = start_stream();
  command.write("2,b\n");
  ::kill(sandbox.daemon_pid(), SIGTERM);
  EXPECT_NE(command.wait().status, 0);
  EXPECT_EQ(rows(), "1:a 2:b");
}

TEST_P(FollowedStream, TheDeathOfItsCommandLosesNoWholeRecord) {
  Process command = start_stream();
  command.write("2,b\n");
  command.signal(SIGKILL);
  EXPECT_EQ(sandbox.wait_for_job(job).at("error").at("code"), "stream_lost");
  EXPECT_EQ(rows(), "1:a 2:b");
}

TEST_P(FollowedStream, ABatchWithABadRowIsSavedWithAllThatCameAfterIt) {
  Process command = start_stream({"--batch-bytes", "8"});
  command.write("2,b\nbad,x\n3,c\n4,d\n5,e\n");
  const Json report = finish(std::move(command), 3);
  EXPECT_EQ(saved(report), "id,v\n2,b\nbad,x\n3,c\n4,d\n5,e\n");
  EXPECT_EQ(rows(), "1:a");
}

TEST_P(FollowedStream, APausedJobThatIsCancelledSavesWhatItHasRead) {
  Process command = start_stream();
  sandbox.json({"pause", job});
  command.write("2,b\n");
  sandbox.json({"cancel", job});
  EXPECT_EQ(saved(finish(std::move(command), 130)), "id,v\n2,b\n");
  EXPECT_EQ(rows(), "1:a");
}

}  // namespace followed_stream
}  // namespace waybill::test
