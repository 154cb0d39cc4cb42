#include "daemon/loop/side_thread.h"

#include <csignal>

namespace waybill {

SideThread::SideThread() : thread_([this](const std::stop_token& stop) { run(stop); }) {}

void SideThread::post(std::function<void()> work) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(work));
  }
  posted_.notify_one();
}

void SideThread::run(const std::stop_token& stop) {
  sigset_t for_the_loop;
  sigemptyset(&for_the_loop);
  for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGTERM}) sigaddset(&for_the_loop, number);
  pthread_sigmask(SIG_BLOCK, &for_the_loop, nullptr);

  while (true) {
    std::unique_lock lock(mutex_);
    if (!posted_.wait(lock, stop, [this] { return !queue_.empty(); })) return;
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    work();
  }
}

}  // namespace waybill
