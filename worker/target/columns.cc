#include "worker/target/columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/text/names.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

std::vector<std::string> headers_of(const SourceShape& shape) {
  std::vector<std::string> headers;
  headers.reserve(shape.columns.size());
  for (const SourceColumn& column : shape.columns) headers.push_back(column.header);
  return headers;
}

// Finds a name among others: as it is spelled or, failing that, by its folded form.
class NameIndex {
 public:
  explicit NameIndex(const std::vector<std::string>& names) {
    for (size_t i = 0; i < names.size(); ++i) {
      exact_.emplace(names[i], i);
      const auto [entry, fresh] = folded_.emplace(fold_name(names[i]), i);
      if (!fresh || entry->first.empty()) entry->second = std::nullopt;
    }
  }

  std::optional<size_t> find(const std::string& name) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    const auto found = folded_.find(fold_name(name));
    return found == folded_.end() ? std::nullopt : found->second;
  }

 private:
  std::map<std::string, size_t> exact_;
  std::map<std::string, std::optional<size_t>> folded_;  // Nothing where two names fold alike.
};

Column& add_column(Plan& plan, const std::string& name, const TargetType& type,
                   const SourceShape& shape, size_t index, std::string reason) {
  const SourceColumn& source = shape.columns[index];
  plan.routes.push_back({static_cast<uint32_t>(index), source.header, std::move(reason), type.size,
                         type.stage_type, type.cast});
  return plan.encoding.columns.emplace_back(
      Column{name, type.declared, {type.value, source.rule.spelling}, type.storage});
}

std::map<size_t, std::string> types_by_column(const InputOptions& input,
                                              const std::vector<std::string>& headers,
                                              const std::vector<std::string>& names) {
  const NameIndex by_header(headers);
  const NameIndex by_name(names);
  std::map<size_t, std::string> types;
  for (const Setting& type : input.types) {
    std::optional<size_t> index = by_name.find(type.name);
    if (!index) index = by_header.find(type.name);
    if (!index) {
      throw Error(codes::bad_usage, fmt::format("--type names {}, which the source lacks.{}",
                                                quote(type.name), suggest(type.name, names)));
    }
    types[*index] = type.value;
  }
  return types;
}

void plan_new_table(Plan& plan, const LoadRequest& request, const MakePlan& task,
                    const TypeSystem& types) {
  const SourceShape& shape = task.shape;
  if (shape.columns.size() > types.max_columns) {
    throw Error(codes::too_many_columns,
                fmt::format("{} has {} columns, and a table in {} holds at most {}.",
                            printable(plan.encoding.source), shape.columns.size(),
                            printable(request.target.name), types.max_columns));
  }
  const std::vector<std::string> headers = headers_of(shape);
  const std::vector<std::string> names =
      name_columns(headers, request.input.keep_names, types.max_name_bytes, plan.warnings);
  const std::map<size_t, std::string> named = types_by_column(request.input, headers, names);
  for (size_t i = 0; i < names.size(); ++i) {
    if (const auto type = named.find(i); type != named.end()) {
      add_column(plan, names[i], types.named(type->second), shape, i, "set by --type");
      continue;
    }
    const SourceColumn& source = shape.columns[i];
    Column& column = add_column(plan, names[i], types.inferred(source), shape, i, source.reason);
    column.rule.inferred = true;
    column.provisional = task.can_restart && !shape.whole && !request.input.all_text;
    column.unseen = column.provisional && !source.has_values;
    plan.warnings.insert(plan.warnings.end(), source.hints.begin(), source.hints.end());
  }
}

// For each column of the table, the source's column that feeds it.
std::vector<std::optional<size_t>> match_columns(const LoadRequest& request,
                                                 const SourceShape& shape, const Plan& plan,
                                                 const std::vector<TableColumn>& table,
                                                 size_t max_name_bytes) {
  std::vector<std::string> names;
  std::vector<size_t> writable;
  for (size_t i = 0; i < table.size(); ++i) {
    names.push_back(table[i].name);
    if (!table[i].generated) writable.push_back(i);
  }
  const NameIndex index(names);
  const std::vector<std::string> headers = headers_of(shape);
  // A table that Waybill made has these names for blank, repeated and overlong headers.
  std::vector<std::string> unwanted;
  const std::vector<std::string> made_up =
      name_columns(headers, request.input.keep_names, max_name_bytes, unwanted);

  std::vector<std::optional<size_t>> feeds(table.size());
  for (size_t i = 0; i < headers.size(); ++i) {
    std::optional<size_t> found;
    if (!shape.positional) {
      found = index.find(headers[i]);
      if (!found || feeds[*found]) found = index.find(made_up[i]);
    } else if (i < writable.size()) {
      found = writable[i];
    }
    if (found && !feeds[*found] && !table[*found].generated) {
      feeds[*found] = i;
    } else if (!request.table.ignore_extra_columns) {
      const std::string why = found && table[*found].generated
                                  ? "computes by itself."
                                  : "lacks." + suggest(made_up[i], names);
      throw Error(codes::unknown_column,
                  fmt::format("{} has the column {}, which the table {} {} To leave it out, pass "
                              "--ignore-extra-columns.",
                              printable(plan.encoding.source), quote(headers[i]),
                              quote(plan.display), why));
    }
  }
  return feeds;
}

void plan_existing_table(Plan& plan, const LoadRequest& request, const SourceShape& shape,
                         const std::vector<TableColumn>& table, size_t max_name_bytes) {
  const auto feeds = match_columns(request, shape, plan, table, max_name_bytes);
  for (size_t i = 0; i < table.size(); ++i) {
    const TableColumn& column = table[i];
    if (const std::optional<size_t>& feed = feeds[i]) {
      add_column(plan, column.name, column.type, shape, *feed, "the table's type").not_null =
          column.not_null;
      continue;
    }
    if (column.generated) continue;
    const std::string lacks =
        fmt::format("{} lacks the column {} of the table {}", printable(plan.encoding.source),
                    quote(column.name), quote(plan.display));
    if (column.not_null && !column.has_default) {
      throw Error(codes::missing_column,
                  lacks + ", which is NOT NULL and has no default. Add it to the source.");
    }
    if (request.table.require_columns) {
      throw Error(codes::missing_column, lacks + ". Add it, or drop --require-columns.");
    }
    plan.warnings.push_back(lacks +
                            (column.has_default ? "; it takes its default." : "; it is NULL."));
  }
  if (plan.routes.empty()) {
    throw Error(codes::missing_column,
                fmt::format("{} has none of the columns of the table {}. Check its header.",
                            printable(plan.encoding.source), quote(plan.display)));
  }
  if (!request.input.types.empty()) {
    plan.warnings.push_back(
        fmt::format("--type has no effect: the table {} exists.", quote(plan.display)));
  }
}

}  // namespace

void check_table(const LoadRequest& request, const std::string& display, bool exists) {
  if (exists && request.table.mode == Mode::create) {
    throw Error(codes::table_exists,
                fmt::format("the table {} already exists in {}. Add to it with --mode append, or "
                            "name a new one with --table.",
                            quote(display), printable(request.target.name)));
  }
  if (!exists && request.table.no_create) {
    throw Error(codes::table_missing,
                fmt::format("there is no table {} in {}. Check its name, or drop --no-create.",
                            quote(display), printable(request.target.name)));
  }
}

Plan plan_columns(const LoadRequest& request, const MakePlan& task, const std::string& display,
                  const std::optional<std::vector<TableColumn>>& table, const TypeSystem& types) {
  check_table(request, display, table.has_value());
  Plan plan;
  plan.generation = task.generation;
  plan.display = display;
  plan.creates = !table;
  plan.guesses = task.shape.guesses;
  plan.encoding.engine = request.target.engine;
  plan.encoding.algorithm =
      request.verify == Verify::digest ? Algorithm::xxh3_128 : Algorithm::none;
  plan.encoding.source = request.sources.at(0).name;
  if (table) {
    plan_existing_table(plan, request, task.shape, *table, types.max_name_bytes);
  } else {
    plan_new_table(plan, request, task, types);
  }
  return plan;
}

std::string quote_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string column_list(const Plan& plan) {
  std::string list;
  for (const Column& column : plan.encoding.columns) {
    list += (list.empty() ? "" : ", ") + quote_name(column.name);
  }
  return list;
}

std::string note(const Plan& plan, std::string_view name) {
  const auto found = std::ranges::find(plan.notes, name, &Setting::name);
  return found == plan.notes.end() ? "" : found->value;
}

}  // namespace waybill
