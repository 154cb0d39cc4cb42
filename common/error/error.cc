#include "common/error/error.h"

#include <fmt/core.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace waybill {

Failure make_failure(const ErrorCode& code, std::string message) {
  return {code.blame, std::string(code.name), std::move(message)};
}

Failure current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error.failure();
  } catch (const std::bad_alloc&) {
    return make_failure(codes::out_of_memory, "out of memory. Free some, or lower --frame-bytes.");
  } catch (const std::system_error& error) {
    return make_failure(codes::io_error, error.what());
  } catch (const std::exception& error) {
    return make_failure(codes::internal_error, error.what());
  }
}

std::string errno_text() { return errno_text(errno); }

std::string errno_text(int number) { return std::generic_category().message(number); }

void throw_errno(std::string_view action) {
  const int number = errno;
  const std::string message = fmt::format("cannot {}: {}.", action, errno_text(number));
  if (number == ENOSPC || number == EDQUOT || number == EFBIG) {
    throw Error(codes::disk_full, message + " Make room, then run the load again.");
  }
  throw Error(codes::io_error, message);
}

}  // namespace waybill
