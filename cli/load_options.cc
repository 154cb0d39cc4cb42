#include "cli/load_options.h"

#include <fmt/format.h>

#include <filesystem>

#include "cli/input_flags.h"
#include "cli/source_file.h"
#include "cli/wording.h"
#include "common/location/target_location.h"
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

void check_operands(const Operands& operands) {
  const auto shown = [&](size_t at) { return printable(hide_passwords(operands[at])); };
  if (operands.empty()) {
    throw Error(codes::bad_usage,
                "SOURCE and TARGET are missing. For example: waybill load orders.csv shop.db");
  }
  if (operands.size() == 1 && looks_like_target(operands[0])) {
    throw Error(
        codes::bad_usage,
        fmt::format("SOURCE is missing. Put a CSV file, or - for standard input, before {}.",
                    shown(0)));
  }
  if (operands.size() == 1) {
    throw Error(codes::bad_usage, fmt::format("TARGET is missing. Put shop.db or "
                                              "postgresql://user@host/database after {}.",
                                              shown(0)));
  }
  if (operands.size() > 2) {
    throw Error(codes::bad_usage,
                fmt::format("there are {} arguments, but a load takes one SOURCE and one TARGET. "
                            "Name the table with --table, and add more files with --mode append.",
                            operands.size()));
  }
  if (looks_like_target(operands[0]) && !looks_like_target(operands[1])) {
    throw Error(codes::bad_usage,
                fmt::format("SOURCE comes before TARGET. Write: {} {}", shown(1), shown(0)));
  }
}

std::string default_table(const TableOptions& table, const std::string& source) {
  if (is_stream(source)) {
    throw Error(codes::bad_usage, "a stream has no name to give its table. Add --table NAME.");
  }
  if (table.mode != Mode::create) {
    throw Error(codes::bad_usage, fmt::format("--mode {} needs the table's name. Add --table NAME.",
                                              name_of(table.mode)));
  }
  return fold_name(std::filesystem::path(source).stem().native());
}

}  // namespace

std::vector<FlagGroup> load_flags(LoadOptions& options) {
  return {{"Table", table_flags(options.request)},
          {"Input", input_flags(options.request.input)},
          {"Limits (the daemon's config may change these defaults)", limit_flags(options)}};
}

PreparedLoad prepare_load(const LoadOptions& options, const Operands& operands) {
  check_operands(operands);
  const std::string& source_text = operands[0];
  TargetLocation target = locate_target(operands[1]);
  PreparedLoad load{.request = options.request, .secrets = std::move(target.secrets)};
  load.request.target = std::move(target.spec);

  // Checked before a FIFO is opened, which would wait for its writer and then break its pipe.
  TableOptions& table = load.request.table;
  if (table.name.empty()) table.name = default_table(table, source_text);
  if (options.detach && is_stream(source_text)) {
    throw Error(codes::bad_usage,
                "a stream is published only if its command sees the end of it, so it cannot be "
                "detached. Drop --detach, or save the stream to a file.");
  }

  OpenSource source = open_source(source_text);
  if (table.name.empty()) {
    throw Error(codes::bad_usage,
                fmt::format("{} gives no name for a table. Add --table NAME.", quote(source_text)));
  }
  load.request.sources = {std::move(source.spec)};
  load.source = std::move(source.descriptor);
  return load;
}

}  // namespace waybill
