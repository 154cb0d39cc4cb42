#pragma once

#include <chrono>
#include <functional>
#include <string_view>

namespace waybill::test {

// Long enough for a loaded machine under a sanitizer. Only a test that fails waits this long.
inline constexpr std::chrono::seconds kPatience{90};

// Polls until the condition holds. Throws at the deadline, which fails the test with `what`.
void wait_until(const std::function<bool()>& condition, std::string_view what = "a condition");

}  // namespace waybill::test
