#include <string>

#include "cli/operands.h"
#include "common/location/source_format.h"

namespace waybill {

std::vector<Flag> source_flags(SourceOptions& /*sources*/, InputOptions& input) {
  using Text = const std::string&;
  return {
      {"--format", "NAME", "csv, tsv, jsonl or json (default: by the extension, else csv)",
       [&](Text text) {
         parse_format(text);
         input.format = text;
       }},
  };
}

}  // namespace waybill
