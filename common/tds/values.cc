#include "common/tds/values.h"

#include <fmt/core.h>

#include "common/bcp/text.h"
#include "common/error/error.h"
#include "common/tds/native.h"
#include "common/text/printable.h"

namespace waybill::tds {

void append_text(const ResultColumn& column, std::string_view value, std::string& out) {
  const std::optional<bcp::Base> base = base_of(column.type);
  if (!base) {
    throw Error(codes::unsupported_type,
                fmt::format("the column {} has a type that Waybill cannot read, such as "
                            "sql_variant. Convert it in the query.",
                            quote(column.name)));
  }
  if (*base == bcp::Base::nvarchar) {
    out += value;
    return;
  }
  // A bit is spelled as the number that the server shows.
  const bcp::Type type{*base == bcp::Base::bit ? bcp::Base::tinyint : *base};
  ValueRoom room;
  const std::string_view flaw = bcp::append_text(type, to_native(*base, value, room), out);
  if (flaw.empty()) return;
  throw Error(codes::invalid_value,
              fmt::format("the server sent a value of the column {} that {}. Mend that row.",
                          quote(column.name), flaw));
}

}  // namespace waybill::tds
