#include "tests/support/commit_proxy.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <list>
#include <stdexcept>
#include <utility>

namespace waybill::test {
namespace {

using namespace std::string_view_literals;

// A client sends this alone, once the statement before it has been answered.
constexpr std::string_view kCommit = "Q\0\0\0\13COMMIT\0"sv;

Descriptor tcp_socket() {
  Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return made;
}

sockaddr_in loopback(uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// Empty once the peer has gone.
std::string receive(int from) {
  std::array<char, 65'536> buffer{};
  const ssize_t size = recv(from, buffer.data(), buffer.size(), 0);
  return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

bool forward(int to, std::string_view bytes) {
  return !bytes.empty() && send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace

CommitProxy::CommitProxy(uint16_t server_port)
    : server_port_(server_port), listener_(tcp_socket()), stop_(eventfd(0, EFD_CLOEXEC)) {
  sockaddr_in address = loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::runtime_error("the proxy cannot listen");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::jthread([this] { accept_clients(); });
}

CommitProxy::~CommitProxy() { eventfd_write(stop_.get(), 1); }

std::string CommitProxy::url(const std::string& database) const {
  return fmt::format("postgresql://postgres@127.0.0.1:{}/{}?sslmode=disable", port_, database);
}

void CommitProxy::lose(Loss loss, std::string marker) {
  const std::scoped_lock lock(mutex_);
  loss_ = loss;
  marker_ = std::move(marker);
}

int CommitProxy::readable(int first, int second) const {
  std::array<pollfd, 3> watched{{{stop_.get(), POLLIN}, {first, POLLIN}, {second, POLLIN}}};
  while (poll(watched.data(), watched.size(), -1) < 0) {
  }
  if (watched[0].revents != 0) return -1;
  return watched[1].revents != 0 ? first : second;
}

void CommitProxy::accept_clients() {
  std::list<std::jthread> relays;
  while (readable(listener_.get()) >= 0) {
    const int client = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC);
    if (client >= 0) relays.emplace_back([this, client] { relay(Descriptor(client)); });
  }
}

bool CommitProxy::is_marked(std::string_view sent) {
  const std::scoped_lock lock(mutex_);
  return loss_ && sent.find(marker_) != std::string_view::npos;
}

std::optional<CommitProxy::Loss> CommitProxy::strike() {
  const std::scoped_lock lock(mutex_);
  if (loss_) ++losses_;
  return std::exchange(loss_, std::nullopt);
}

void CommitProxy::relay(Descriptor client) {
  const Descriptor server = tcp_socket();
  const sockaddr_in address = loopback(server_port_);
  if (connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  bool marked = false;
  std::optional<Loss> loss;
  for (int from = 0; !loss && (from = readable(client.get(), server.get())) >= 0;) {
    const std::string bytes = receive(from);
    if (from == client.get()) {
      marked = marked || is_marked(bytes);
      if (bytes == kCommit && std::exchange(marked, false)) loss = strike();
    }
    if (!loss && !forward(from == client.get() ? server.get() : client.get(), bytes)) return;
  }
  if (loss == Loss::reply) forward(server.get(), kCommit);
  if (loss == Loss::request) client = Descriptor();
  // The server speaks next to answer the COMMIT, or to say that its backend has been ended.
  readable(server.get());
}

}  // namespace waybill::test
