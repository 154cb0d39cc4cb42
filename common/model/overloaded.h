#pragma once

#include <type_traits>

namespace waybill {

// One visitor made of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

template <class T, class... Choices>
constexpr bool kAnyOf = (std::is_same_v<T, Choices> || ...);

}  // namespace waybill
