#include "daemon/loop/loop.h"

// clang-format off
#include <utility>  // Asio 1.74 uses std::exchange without including it.
// clang-format on

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <map>

namespace waybill {

namespace asio = boost::asio;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;

struct Loop::State {
  void await_signal() {
    signals.async_wait([this](error_code error, int number) {
      if (error) return;
      await_signal();
      handlers.at(number)();
    });
  }

  asio::io_context context{1};
  asio::signal_set signals{context};
  std::map<int, std::function<void()>> handlers;
};

Loop::Loop() : state_(std::make_unique<State>()) { state_->await_signal(); }

Loop::~Loop() = default;

void Loop::run() { state_->context.run(); }

void Loop::stop() { state_->context.stop(); }

void Loop::post(std::function<void()> work) { asio::post(state_->context, std::move(work)); }

void Loop::on_signal(int number, std::function<void()> handler) {
  state_->handlers[number] = std::move(handler);
  state_->signals.add(number);
}

int64_t Loop::now() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now().time_since_epoch())
      .count();
}

struct Timer::State {
  asio::steady_timer timer;
  uint64_t setting = 0;  // An expiry that is already queued cannot be cancelled, only ignored.
};

Timer::Timer(Loop& loop)
    : state_(std::make_shared<State>(State{asio::steady_timer(loop.state_->context)})) {}

Timer::~Timer() = default;

void Timer::at(int64_t time, std::function<void()> handler) {
  state_->timer.expires_at(Clock::time_point(std::chrono::milliseconds(time)));
  state_->timer.async_wait([weak = std::weak_ptr(state_), setting = ++state_->setting,
                            handler = std::move(handler)](error_code error) {
    if (!error && !weak.expired() && weak.lock()->setting == setting) handler();
  });
}

void Timer::cancel() {
  ++state_->setting;
  state_->timer.cancel();
}

struct Watch::State {
  using Stream = asio::posix::stream_descriptor;

  static void await(const std::shared_ptr<State>& state, Stream::wait_type readiness,
                    std::function<void()> handler) {
    state->stream.async_wait(
        readiness, [weak = std::weak_ptr(state), handler = std::move(handler)](error_code) {
          if (!weak.expired()) handler();
        });
  }

  Stream stream;
};

Watch::Watch(Loop& loop, Descriptor descriptor)
    : state_(
          std::make_shared<State>(State{State::Stream(loop.state_->context, descriptor.get())})) {
  descriptor.release();
}

Watch::~Watch() = default;

void Watch::when_readable(std::function<void()> handler) {
  State::await(state_, State::Stream::wait_read, std::move(handler));
}

void Watch::when_writable(std::function<void()> handler) {
  State::await(state_, State::Stream::wait_write, std::move(handler));
}

int Watch::descriptor() const { return state_->stream.native_handle(); }

}  // namespace waybill
