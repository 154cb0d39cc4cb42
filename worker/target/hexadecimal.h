#pragma once

#include "common/protocol/worker_messages.h"

// Bytes travel as \x and their hexadecimal digits, which a column of text would store as such.
namespace waybill {

// Whether a typed source gives the column any bytes.
bool has_bytes(const SourceColumn& source);

// Whether --type chose the column's type.
bool is_set_by_flag(const Route& route);

// Throws `unsuitable_table` if bytes would become that spelling unasked.
void refuse_hexadecimal(const Column& column, const Route& route, const SourceColumn& source,
                        const InputOptions& input);
void refuse_hexadecimal(const Plan& plan, const SourceShape& shape, const InputOptions& input);

}  // namespace waybill
