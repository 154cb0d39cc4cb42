#pragma once

#include <string>
#include <string_view>

namespace waybill {

// Cap'n Proto for the structs that wire.cc lists, whose twins are under proto/. Members match
// fields by name, enumerators by number, and a variant's alternatives match the members of the
// struct's unnamed union by position. So fields, enumerators and alternatives are only ever added
// at the end, and a new field's zero must mean what its absence did.
template <class Message>
std::string to_wire(const Message& message);

// Throws `protocol_error` for bytes that are no such message.
template <class Message>
Message from_wire(std::string_view bytes);

}  // namespace waybill
