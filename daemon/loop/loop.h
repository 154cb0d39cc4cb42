#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "common/os/descriptor.h"

// The daemon's Boost.Asio loop, behind plain headers so that one file compiles Asio. Everything
// here belongs to the main thread, but `Loop::post`. No handler runs after its owner is gone.
namespace waybill {

class Loop {
 public:
  Loop();
  ~Loop();

  void run();
  void stop();
  void post(std::function<void()> work);
  void on_signal(int number, std::function<void()> handler);

  // Milliseconds on a steady clock.
  static int64_t now();

 private:
  friend class Timer;
  friend class Watch;
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(Loop& loop);
  ~Timer();

  // Replaces whatever was set.
  void at(int64_t time, std::function<void()> handler);
  void after(int64_t milliseconds, std::function<void()> handler) {
    at(Loop::now() + milliseconds, std::move(handler));
  }
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// Owns a descriptor and tells, once for each request, when it is ready.
class Watch {
 public:
  Watch(Loop& loop, Descriptor descriptor);
  ~Watch();

  void when_readable(std::function<void()> handler);
  void when_writable(std::function<void()> handler);
  int descriptor() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace waybill
