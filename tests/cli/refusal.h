#pragma once

#include <string>

#include "common/error/error.h"

namespace waybill::test {

// "CODE: MESSAGE" for the Error that `action` throws.
template <class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.failure().code + ": " + error.what();
  }
  return "nothing was refused";
}

}  // namespace waybill::test
