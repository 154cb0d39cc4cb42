#include "daemon/source/open_sources.h"

#include <string>

#include "common/error/error.h"
#include "common/location/source_format.h"
#include "common/text/printable.h"
#include "daemon/csv/csv_source.h"
#include "daemon/parquet/parquet_source.h"

namespace waybill {
namespace {

// One file or stream. `descriptor` is as for FileStream.
std::unique_ptr<RowSource> open_file_source(const SourceAccess& access, const SourceSpec& spec,
                                            int descriptor, ReadControl& control) {
  const InputOptions& options = access.request.input;
  const std::string name = printable(spec.name);
  const auto bytes = [&]() -> std::unique_ptr<ByteStream> {
    return std::make_unique<FileStream>(spec, descriptor, control);
  };
  switch (format_of(spec.name, options)) {
    case SourceFormat::parquet:
      return open_parquet(spec, descriptor, control, access.limits.max_row_bytes);
    case SourceFormat::csv: return open_csv(bytes(), name, options, access.limits.max_row_bytes);

    default: throw Error(codes::bad_usage, "this daemon cannot read the format of " + name + ".");
  }
}

// The sources with all of their own columns.
std::unique_ptr<RowSource> open_any_source(const SourceAccess& access, ReadControl& control) {
  const SourceSpec& first = access.request.sources.at(0);
  return open_file_source(access, first, access.descriptor, control);
}

}  // namespace

std::unique_ptr<RowSource> open_sources(const SourceAccess& access, ReadControl& control) {
  return open_any_source(access, control);
}

}  // namespace waybill
