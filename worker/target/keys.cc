#include "worker/target/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "common/error/error.h"
#include "common/text/name_index.h"
#include "common/text/names.h"
#include "common/text/printable.h"
#include "worker/target/window.h"

namespace waybill {
namespace {

uint32_t find_loaded(const Plan& plan, std::string_view flag, const std::string& name) {
  std::vector<std::string> names;
  std::vector<std::string> headers;
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    names.push_back(plan.encoding.columns[i].name);
    headers.push_back(plan.routes[i].header);
  }
  std::optional<size_t> found = NameIndex(names).find(name);
  if (!found) found = NameIndex(headers).find(name);
  if (found) return static_cast<uint32_t>(*found);
  throw Error(codes::bad_usage,
              fmt::format("{} names {}, which is not a column that {} gives the table {}.{}", flag,
                          quote(name), printable(plan.encoding.source), quote(plan.display),
                          suggest(name, names)));
}

template <class Mark>
Key key_from(Plan& plan, std::string_view flag, const std::vector<std::string>& names, Mark mark) {
  Key key;
  for (const std::string& name : names) {
    Column& column = plan.encoding.columns[find_loaded(plan, flag, name)];
    if (std::ranges::count(key.columns, column.name) > 0) {
      throw Error(codes::bad_usage, fmt::format("{} names {} twice.", flag, quote(column.name)));
    }
    mark(column);
    key.columns.push_back(column.name);
  }
  return key;
}

void plan_new_keys(Plan& plan, const TableOptions& table, const SourceShape& shape) {
  std::map<uint32_t, std::string> declared_key;
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const auto& declared = shape.columns[plan.routes[i].source_index].declared;
    if (!declared) continue;
    Column& column = plan.encoding.columns[i];
    column.not_null = column.not_null || declared->not_null;
    if (declared->key_position > 0) declared_key[declared->key_position] = column.name;
  }
  std::vector<std::string> names = table.primary_key;
  if (names.empty()) {
    for (const auto& [position, name] : declared_key) names.push_back(name);
  }
  plan.primary_key =
      key_from(plan, "--primary-key", names, [](Column& column) { column.not_null = true; });
  for (const std::string& index : table.indexes) {
    plan.indexes.push_back(
        key_from(plan, "--index", split_names(index, "--index"), [](Column&) {}));
  }
}

}  // namespace

void plan_keys(Plan& plan, const LoadRequest& request, const SourceShape& shape) {
  const TableOptions& table = request.table;
  if (plan.creates) {
    plan_new_keys(plan, table, shape);
  } else if (!table.primary_key.empty() || !table.indexes.empty()) {
    plan.warnings.push_back(fmt::format(
        "--primary-key and --index have no effect: the table {} exists.", quote(plan.display)));
  }
  if (table.mode == Mode::merge) {
    plan.merge_key = key_from(plan, "--on", table.merge_on,
                              [](Column& column) { column.merge_key = column.not_null = true; });
  }
  if (table.mode == Mode::window) {
    plan_window(plan, request, find_loaded(plan, "--window", table.window));
  }
}

}  // namespace waybill
