#include "common/protocol/file_bundle.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "common/error/error.h"

namespace waybill {
namespace {

// Each message is one byte with this many descriptors, so a byte's offset finds its files.
constexpr size_t kFilesPerByte = 32;

struct BundleMessage {
  BundleMessage() {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  BundleMessage(BundleMessage&&) = delete;

  char byte = 0;
  iovec part{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kFilesPerByte * sizeof(int))> control{};
  msghdr header{};
};

bool queue_files(int socket, const std::vector<Descriptor>& files) {
  BundleMessage message;
  message.header.msg_controllen = CMSG_SPACE(files.size() * sizeof(int));
  auto* control = reinterpret_cast<cmsghdr*>(message.control.data());
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(files.size() * sizeof(int));
  for (size_t i = 0; i < files.size(); ++i) {
    const int number = files[i].get();
    std::memcpy(CMSG_DATA(control) + (i * sizeof number), &number, sizeof number);
  }
  if (sendmsg(socket, &message.header, MSG_DONTWAIT | MSG_NOSIGNAL) == 1) return true;
  if (errno != ETOOMANYREFS && errno != EAGAIN) throw_errno("pass the files to the daemon");
  return false;
}

int socket_option(int socket, int name) {
  int value = -1;
  socklen_t size = sizeof value;
  return getsockopt(socket, SOL_SOCKET, name, &value, &size) == 0 ? value : -1;
}

}  // namespace

Descriptor bundle_files(size_t count, const std::function<Descriptor(size_t)>& open) {
  // Descriptors in a queue count against the sender's soft limit.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("make a socket for the files");
  }
  Descriptor bundle(ends[0]);
  const Descriptor sender(ends[1]);
  for (size_t first = 0; first < count; first += kFilesPerByte) {
    std::vector<Descriptor> files;
    for (size_t i = first; i < std::min(count, first + kFilesPerByte); ++i) {
      files.push_back(open(i));
    }
    if (!queue_files(sender.get(), files)) return {};
  }
  return bundle;
}

bool is_bundle(int descriptor) {
  return socket_option(descriptor, SO_DOMAIN) == AF_UNIX &&
         socket_option(descriptor, SO_TYPE) == SOCK_SEQPACKET;
}

Descriptor file_in_bundle(int bundle, size_t index) {
  const auto offset = static_cast<int>(index / kFilesPerByte);
  BundleMessage message;
  if (setsockopt(bundle, SOL_SOCKET, SO_PEEK_OFF, &offset, sizeof offset) != 0 ||
      recvmsg(bundle, &message.header, MSG_PEEK | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0) {
    return {};
  }
  Descriptor wanted;
  for (cmsghdr* control = CMSG_FIRSTHDR(&message.header); control != nullptr;
       control = CMSG_NXTHDR(&message.header, control)) {
    if (control->cmsg_level != SOL_SOCKET || control->cmsg_type != SCM_RIGHTS) continue;
    for (size_t i = 0; CMSG_LEN((i + 1) * sizeof(int)) <= control->cmsg_len; ++i) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(control) + (i * sizeof number), sizeof number);
      Descriptor file(number);
      if (i == index % kFilesPerByte) wanted = std::move(file);
    }
  }
  return wanted;
}

}  // namespace waybill
