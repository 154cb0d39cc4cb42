#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/protocol/worker_messages.h"

// The rules of publishing that are the same for every target, and their messages.
namespace waybill {

// Whether a load in this mode can undo what another has published.
constexpr bool overwrites(Mode mode) { return mode != Mode::create && mode != Mode::append; }

// For `replace` and `window`, whether or not the table exists. Throws `empty_input` or
// `shrink_exceeded` unless `old_rows`, of the table or the window, may give way to `new_rows`.
void check_shrink(const Assignment& assignment, uint64_t old_rows, uint64_t new_rows);

// What a target keeps of a --once key.
struct OnceRecord {
  std::string job;
  std::string fingerprint;  // The request's.
};

// The answer to a load whose key has been used.
Publication repeat_of(const Assignment& assignment, const OnceRecord& first);

// For a recovered job that `overwrites`, if a load that began after it has published into its
// table.
[[noreturn]] void refuse_superseded(const Assignment& assignment);

// Throws `superseded` unless the bookmark stands where the load began to read.
void check_bookmark(const Assignment& assignment, const BookmarkMove& move,
                    std::string_view stored);

// `key` is as in (a, b)=(1, x). These make it fit to print.
[[noreturn]] void refuse_duplicate_key(const Assignment& assignment, std::string_view key);
[[noreturn]] void refuse_referenced(const Assignment& assignment, std::string_view key,
                                    std::string_view referring_table, std::string_view constraint);

}  // namespace waybill
