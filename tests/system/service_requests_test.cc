#include <sys/socket.h>

#include <cstring>

#include "common/os/state_directory.h"
#include "common/protocol/channel.h"
#include "common/protocol/client_messages.h"
#include "tests/system/command_fixture.h"

namespace waybill::test {
namespace {

using testing::HasSubstr;

// A daemon with a job in mid-load, which must come to no harm from whatever the test sends.
class ServiceRequests : public CommandFixture {
 protected:
  void SetUp() override {
    job_ = start_held_job();
    daemon_ = sandbox.daemon_pid();
  }
  void TearDown() override {
    sandbox.release(kHold);
    EXPECT_EQ(sandbox.json({"watch", job_}).at("rows"), kRows);
    EXPECT_EQ(sandbox.daemon_pid(), daemon_);
  }

  Channel sending(std::string_view bytes) const {
    const SocketAddress place(sandbox.socket());
    Descriptor client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&place.address),
                      sizeof place.address),
              0);
    Channel channel(std::move(client));
    channel.send_bytes(bytes);
    return channel;
  }

  Failure refusal_of(std::string_view bytes) const {
    return std::get<Failure>(from_wire<DaemonMessage>(sending(bytes).receive().value().body).body);
  }

  static std::string bytes_of(const ClientMessage& message) {
    return with_header(to_wire(message));
  }

 private:
  std::string job_;
  pid_t daemon_ = 0;
};

TEST_F(ServiceRequests, MalformedOnesAreRefused) {
  for (const std::string& bytes : {std::string("GET / HTTP/1.1\r\n\r\n"), with_header(""),
                                   with_header("odd"), with_header(std::string(64, '\xff'))}) {
    EXPECT_EQ(refusal_of(bytes).code, "protocol_error");
  }
}

TEST_F(ServiceRequests, AnOversizedOneIsRefusedFromItsHeader) {
  std::string header = with_header("");
  std::memset(&header[4], 0x7f, 4);
  EXPECT_THAT(refusal_of(header).message, HasSubstr("passes the limit"));
}

TEST_F(ServiceRequests, AnotherVersionIsToldSo) {
  std::string bytes = bytes_of({AskJobs{}});
  bytes[2] = kProtocolVersion + 1;
  EXPECT_THAT(refusal_of(bytes).message, HasSubstr("version"));
}

TEST_F(ServiceRequests, OnesThatMakeNoSenseAreRefused) {
  for (const ClientMessage& message : {ClientMessage{Submit{}}, ClientMessage{AskPlan{}},
                                       ClientMessage{Confirm{}}, ClientMessage{Acknowledge{}}}) {
    EXPECT_NE(refusal_of(bytes_of(message)).blame, Blame::bug) << message.body.index();
  }
}

TEST_F(ServiceRequests, StalledAndAbandonedOnesDelayNobody) {
  const std::string whole = bytes_of({AskJobs{}});
  std::vector<Channel> stalled;
  for (size_t length = 0; length <= whole.size(); ++length) {
    stalled.push_back(sending(whole.substr(0, length)));
    sending(whole.substr(0, length));
  }
  EXPECT_EQ(sandbox.json({"load", "orders.csv", "other.db"}).at("rows"), kRows);
}

}  // namespace
}  // namespace waybill::test
