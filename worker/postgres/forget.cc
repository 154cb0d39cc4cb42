#include "worker/postgres/forget.h"

#include <fmt/core.h>

#include "common/text/printable.h"
#include "worker/postgres/marks.h"
#include "worker/postgres/rights.h"

namespace waybill::postgres {

Forgotten forget(Connection& connection) {
  const LoadRequest& request = connection.assignment().request;
  Transaction transaction(connection);
  const Place place = find_table(transaction, parse_table_name(request.table.name));
  if (!place.exists()) {
    throw Error(
        codes::table_missing,
        fmt::format("there is no table {} in {}, so it has nothing to forget. Check its name.",
                    quote(place.display()), printable(request.target.name)));
  }
  const std::string schema = find_stage_schema(transaction, place);
  transaction.run(take_exclusive(name_lock(place.schema, place.table)));
  Marks marks(transaction, place.oid, schema);
  const Forgotten found = marks.count(request.table.once);
  if (found.keys == 0 && found.bookmarks == 0) return found;
  check_right_to_forget(transaction, place, marks.has_own_holder() ? "" : schema);
  marks.forget(request.table.once);
  transaction.commit();
  return found;
}

}  // namespace waybill::postgres
