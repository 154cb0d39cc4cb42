#include "cli/load_options.h"

#include <fmt/format.h>

#include "cli/input_flags.h"
#include "cli/wording.h"
#include "common/text/names.h"
#include "common/text/printable.h"

namespace waybill {
namespace {

template <class Choice>
Flag choice_flag(const std::string& name, std::string help, const std::vector<Choice>& choices,
                 Choice& chosen) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const Choice choice : choices) names.emplace_back(name_of(choice));
  const auto take = [=, &chosen](const std::string& text) {
    for (const Choice choice : choices) {
      if (name_of(choice) != text) continue;
      chosen = choice;
      return;
    }
    throw Error(codes::bad_usage, fmt::format("{} is {}, but must be {}.{}", name, quote(text),
                                              fmt::join(names, " or "), suggest(text, names)));
  };
  return {name, fmt::format("{}", fmt::join(names, "|")), std::move(help), take};
}

std::vector<Flag> table_flags(LoadRequest& request) {
  TableOptions& table = request.table;
  return {
      {"--table", "NAME", "The table, or SCHEMA.TABLE. In create, the file's name by default",
       [&table](const std::string& text) {
         if (text.empty()) throw Error(codes::bad_usage, "--table is empty. Give it a name.");
         table.name = text;
       }},
      choice_flag("--mode", "Make a new table (the default), or add the rows to one",
                  {Mode::create, Mode::append}, table.mode),
      switch_flag("--no-create", "Fail if the table is missing", table.no_create),
      switch_flag("--require-columns", "Fail if the source lacks any of the table's columns",
                  table.require_columns),
      switch_flag("--ignore-extra-columns", "Leave out source columns that the table lacks",
                  table.ignore_extra_columns),
      choice_flag("--verify", "Compare every stored value (the default), or only the row count",
                  {Verify::digest, Verify::count}, request.verify),
  };
}

const char* value_name(Unit unit) {
  if (unit == Unit::count) return "N";
  return unit == Unit::bytes ? "SIZE" : "TIME";
}

std::vector<Flag> limit_flags(LoadOptions& options) {
  std::vector<Flag> flags;
  for (const LimitKey& key : limit_keys()) {
    flags.push_back({flag_of(key), value_name(key.unit),
                     fmt::format("{} ({})", key.help, spell_limit(key, options.limits)),
                     [&options, &key](const std::string& text) {
                       set_limit(options.limits, key.name, text);
                       options.request.limits.push_back({std::string(key.name), text});
                     }});
  }
  return flags;
}

}  // namespace

std::vector<FlagGroup> load_flags(LoadOptions& options) {
  return {{"Table", table_flags(options.request)},
          {"Source", source_flags(options.sources, options.request.input)},
          {"Input", input_flags(options.request.input)},
          {"Limits (the daemon's config may change these defaults)", limit_flags(options)}};
}

PreparedLoad prepare_load(const LoadOptions& options, const Operands& operands) {
  PreparedLoad load = resolve_operands(options.request, options.sources, operands, options.detach);
  return load;
}

}  // namespace waybill
