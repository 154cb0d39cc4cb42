#include "worker/serve.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "worker/target/pulse.h"

namespace waybill {

void serve(Channel& daemon, const std::function<WorkerReply(const Parcel&)>& run) {
  std::mutex sending;
  const std::jthread beats([&](const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(sending);
    while (!stopped.wait_for(lock, stop, std::chrono::milliseconds(kBeatMs),
                             [&] { return stop.stop_requested(); })) {
      if (take_pulse()) daemon.send(WorkerReply{Beat{}});
    }
  });

  while (const std::optional<Parcel> task = daemon.receive()) {
    WorkerReply reply;
    try {
      reply = run(*task);
    } catch (const std::exception&) {
      reply.body = current_failure();
    }
    const std::scoped_lock lock(sending);
    daemon.send(reply);
  }
}

}  // namespace waybill
