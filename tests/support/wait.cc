#include "tests/support/wait.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <thread>

namespace waybill::test {

void wait_until(const std::function<bool()>& condition, std::string_view what) {
  using std::chrono::milliseconds;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  for (milliseconds pause(1); !condition(); pause = std::min(pause * 2, milliseconds(16))) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("gave up waiting for " + std::string(what));
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace waybill::test
