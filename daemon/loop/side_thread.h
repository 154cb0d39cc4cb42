#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace waybill {

// Does, in order, work that the loop must not wait for. Destroying it waits for all of that work.
class SideThread {
 public:
  SideThread();

  void post(std::function<void()> work);

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> queue_;
  std::jthread thread_;
};

}  // namespace waybill
