#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/source/byte_stream.h"
#include "daemon/source/row_source.h"

namespace waybill::test {

// Gives `text` at most `read_bytes` at a time.
std::unique_ptr<ByteStream> stream_of(std::string text, size_t read_bytes = SIZE_MAX);

// All that a source gave before it ended or failed.
struct SourceText {
  SourceHeading heading;
  // Each row's values between bars, with ~ for NULL, as wide as the heading was at the end.
  std::vector<std::string> rows;
  std::vector<uint64_t> lines;
  std::vector<uint32_t> files;
  std::vector<std::string> flaws;  // "text: flaw"
  SourceRemarks remarks;
  std::string error;  // "code: message", or nothing.
};

SourceText read_source(const std::function<std::unique_ptr<RowSource>()>& open);

}  // namespace waybill::test
