#pragma once

#include <string>
#include <string_view>

#include "common/values/text_cursor.h"
#include "worker/postgres/charset.h"

// JSON as the server reads it. Unlike a library's parser, this takes numbers of any size and leaves
// every token as it was written. Each function throws Flaw.
namespace waybill::postgres {

// Skips what JSON and the server's other texts count as white space.
void skip_space(TextCursor& cursor);

// Takes one value and the space around it, and returns the value. With `jsonb`, the escapes in its
// strings must be of characters that the database can store.
std::string_view take_json(TextCursor& cursor, const Charset* jsonb = nullptr);

// What a string that `take_json` has returned stands for.
std::string unescape_json(std::string_view quoted);

}  // namespace waybill::postgres
