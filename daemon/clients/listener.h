#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "daemon/clients/session.h"

namespace waybill {

// Binds a socket at `path`, in the place of one that a dead daemon left.
Descriptor listen_at(const std::filesystem::path& path);

// Admits clients by their credentials, and owns their sessions.
class Listener {
 public:
  // `changed` is called when a session has begun or ended.
  Listener(Desk& desk, Descriptor socket, std::function<void()> changed);

  void stop_accepting() { watch_.reset(); }
  bool idle() const { return sessions_.empty(); }

 private:
  void accept_all();
  void admit(Descriptor socket);

  Desk& desk_;
  std::function<void()> changed_;
  std::unique_ptr<Watch> watch_;
  Timer pause_;
  std::map<Session*, std::shared_ptr<Session>> sessions_;
};

}  // namespace waybill
