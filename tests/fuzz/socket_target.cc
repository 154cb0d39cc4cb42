// What a client might write to the daemon, through a socket pair of our own. The first byte says
// whether the rest comes with a good header, so that most changes reach the message behind it.

#include <sys/socket.h>

#include <array>

#include "common/protocol/channel.h"
#include "common/protocol/client_messages.h"
#include "tests/fuzz/target.h"

namespace waybill::fuzz {
namespace {

void run_socket(std::string_view input) {
  const bool framed = take_byte(input) % 2 == 0;
  const std::string bytes = framed ? with_header(input) : std::string(input);
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0, "a socket pair can be made");
  const Descriptor daemon(ends[0]);
  send_some(Descriptor(ends[1]).get(), bytes, -1);
  try {
    Inbox inbox;
    while (const std::optional<Parcel> parcel = inbox.receive(daemon.get())) {
      const std::string wire = to_wire(from_wire<ClientMessage>(parcel->body));
      require(to_wire(from_wire<ClientMessage>(wire)) == wire, "a request survives the wire");
    }
    require(inbox.closed(), "the end of a connection is seen");
  } catch (const Error& error) {
    require(check_refusal(error) == codes::protocol_error.name, "a bad request is called that");
  }
}

std::vector<std::string> socket_seeds() {
  Submit submit{.detach = true, .rejoin = "job"};
  submit.request.sources.emplace_back().name = "in.csv";
  submit.request.input = {.null_words = {"NA"}, .types = {{"zip", "text"}}, .dst = Dst::later};
  const std::string status = to_wire(ClientMessage{AskStatus{"job", true}});
  return {'\0' + to_wire(ClientMessage{submit}),
          '\0' + to_wire(ClientMessage{AskPlan{submit.request}}),
          '\0' + to_wire(ClientMessage{Steer{}}), '\0' + to_wire(ClientMessage{Clean{}}),
          '\1' + with_header(status) + with_header(to_wire(ClientMessage{Farewell{}}))};
}

}  // namespace

Target socket_target() { return {run_socket, socket_seeds}; }

}  // namespace waybill::fuzz
