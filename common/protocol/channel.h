#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/descriptor.h"
#include "common/protocol/wire.h"

// Messages on a Unix stream socket. Each is "WB", the protocol's version (16 bits), the length of
// the body (32 bits), both little-endian, and then the body. One descriptor may come with it.
namespace waybill {

inline constexpr uint16_t kProtocolVersion = 1;
inline constexpr size_t kHeaderBytes = 8;
inline constexpr size_t kMaxBodyBytes = size_t{64} << 20;

struct Parcel {
  std::string body;
  Descriptor descriptor;
};

std::string with_header(std::string_view body);

// Sends what the socket takes at once, and returns how much that was; nothing if the peer is gone.
std::optional<size_t> send_some(int socket, std::string_view bytes, int descriptor);

// Gathers parcels from a socket without ever waiting, and reads no byte past the current one.
class Inbox {
 public:
  explicit Inbox(size_t max_body_bytes = kMaxBodyBytes) : max_body_bytes_(max_body_bytes) {}

  // A parcel, if all of it has come. Throws `protocol_error` for a bad header.
  std::optional<Parcel> receive(int socket);
  bool closed() const { return closed_; }

 private:
  size_t expected() const;

  size_t max_body_bytes_;
  std::string bytes_;
  Descriptor descriptor_;
  bool closed_ = false;
};

// The waiting end, for the CLI and workers. One thread may send while another receives.
class Channel {
 public:
  // Told several times a second how long the peer has been silent. It gives up by throwing.
  using Silence = std::function<void(int64_t milliseconds)>;

  explicit Channel(Descriptor socket, Silence silence = {})
      : socket_(std::move(socket)), silence_(std::move(silence)) {}

  // False if the peer is gone.
  template <class Message>
  bool send(const Message& message, int descriptor = -1) {
    return send_bytes(with_header(to_wire(message)), descriptor);
  }
  bool send_bytes(std::string_view bytes, int descriptor = -1);

  // Waits for a parcel; nothing if the peer is gone.
  std::optional<Parcel> receive();

  // For poll: a parcel that has not been received always shows as readable.
  int socket() const { return socket_.get(); }

 private:
  void await(short events) const;

  Descriptor socket_;
  Silence silence_;
  Inbox inbox_;
};

}  // namespace waybill
