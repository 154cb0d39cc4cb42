#include "common/protocol/channel.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <span>
#include <vector>

#include "common/error/error.h"
#include "common/os/socket_message.h"

namespace waybill {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Header {
  std::array<char, 2> magic{'W', 'B'};
  uint16_t version = kProtocolVersion;
  uint32_t length = 0;
};
static_assert(sizeof(Header) == kHeaderBytes);

}  // namespace

std::string with_header(std::string_view body) {
  const Header header{.length = static_cast<uint32_t>(body.size())};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  return bytes.append(body);
}

std::optional<size_t> send_some(int socket, std::string_view bytes, int descriptor) {
  const std::span<const int> passed(&descriptor, descriptor < 0 ? 0U : 1U);
  const ssize_t sent = send_with_descriptors(socket, bytes, passed);
  if (sent >= 0) return sent;
  if (errno == EAGAIN || errno == EINTR) return 0;
  return std::nullopt;
}

size_t Inbox::expected() const {
  if (bytes_.size() < kHeaderBytes) return kHeaderBytes;
  Header header;
  std::memcpy(static_cast<void*>(&header), bytes_.data(), sizeof header);
  if (header.magic != Header{}.magic) {
    throw Error(codes::protocol_error, "the peer does not speak Waybill's protocol.");
  }
  if (header.version != kProtocolVersion) {
    throw Error(codes::protocol_error,
                fmt::format("protocol version {} met version {}. Use a waybill and a waybilld of "
                            "the same release.",
                            header.version, kProtocolVersion));
  }
  if (header.length > max_body_bytes_) {
    throw Error(codes::protocol_error, fmt::format("a message of {} bytes passes the limit of {}.",
                                                   header.length, max_body_bytes_));
  }
  return kHeaderBytes + header.length;
}

std::optional<Parcel> Inbox::receive(int socket) {
  // Memory grows with the bytes that came, not with the length that the header claims.
  constexpr size_t kStep = size_t{64} << 10;
  while (bytes_.size() < expected()) {
    const size_t had = bytes_.size();
    const size_t wanted = std::min(expected() - had, kStep);
    bytes_.resize(had + wanted);
    std::vector<Descriptor> passed;
    const ssize_t got = receive_with_descriptors(socket, {bytes_.data() + had, wanted}, passed);
    if (got <= 0) {
      closed_ = got == 0 || (errno != EAGAIN && errno != EINTR);
      bytes_.resize(had);
      return std::nullopt;
    }
    if (!passed.empty()) descriptor_ = std::move(passed.back());
    bytes_.resize(had + got);
  }
  Parcel parcel{bytes_.substr(kHeaderBytes), std::move(descriptor_)};
  bytes_.clear();
  return parcel;
}

// Time is counted in steps, so that a machine that has slept does not take that for silence.
void Channel::await(short events) const {
  constexpr int kStepMs = 250;
  pollfd wanted{socket(), events, 0};
  for (int64_t waited = kStepMs;; waited += kStepMs) {
    const int ready = poll(&wanted, 1, silence_ ? kStepMs : -1);
    if (ready < 0 && errno != EINTR) throw_errno("wait for a socket");
    if (ready != 0) return;
    silence_(waited);
  }
}

bool Channel::send_bytes(std::string_view bytes, int descriptor) {
  while (true) {
    const std::optional<size_t> sent = send_some(socket(), bytes, descriptor);
    if (!sent) return false;
    if (*sent > 0) descriptor = -1;
    bytes.remove_prefix(*sent);
    if (bytes.empty()) return true;
    await(POLLOUT);
  }
}

std::optional<Parcel> Channel::receive() {
  while (true) {
    std::optional<Parcel> parcel = inbox_.receive(socket());
    if (parcel || inbox_.closed()) return parcel;
    await(POLLIN);
  }
}

}  // namespace waybill
