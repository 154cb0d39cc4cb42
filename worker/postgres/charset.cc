#include "worker/postgres/charset.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "common/text/printable.h"
#include "common/text/utf8.h"
#include "worker/postgres/flaw.h"

namespace waybill::postgres {
namespace {

// What iconv calls the server's encoding. Empty for one that holds any text, or more than iconv
// knows.
std::string iconv_name(std::string name) {
  if (name.starts_with("WIN")) return "CP" + name.substr(3);
  if (name == "EUC_JP") return "EUC-JP-MS";
  if (name == "SQL_ASCII" || name == "EUC_JIS_2004") return "";
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace

Charset::Charset(std::string name) : name_(std::move(name)) {
  const std::string known = iconv_name(name_);
  if (known.empty()) return;
  // Where this system lacks the encoding, the server still refuses what it must.
  iconv_t opened = iconv_open(known.c_str(), "UTF-8");
  if (reinterpret_cast<intptr_t>(opened) != -1) converter_.reset(opened);
}

void Charset::check(std::string_view text, size_t length) const {
  if (length != 0 && text.size() > length && name_ == "SQL_ASCII") {
    throw Flaw(fmt::format("is longer than the column's {} bytes, which SQL_ASCII counts", length));
  }
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (!converter_ || std::ranges::all_of(text, is_ascii)) return;
  std::array<char, 1024> scrap;
  char* rest = const_cast<char*>(text.data());
  for (size_t left = text.size(); left > 0;) {
    char* out = scrap.data();
    size_t room = scrap.size();
    if (iconv(converter_.get(), &rest, &left, &out, &room) != SIZE_MAX || errno == E2BIG) continue;
    const Character lacking = first_character({rest, left}).value_or(Character{.bytes = 1});
    throw Flaw(fmt::format(
        "holds {} (U+{:04X}), which the database's encoding, {}, lacks (a database in UTF8 has it)",
        quote({rest, lacking.bytes}), static_cast<uint32_t>(lacking.code), printable(name_)));
  }
}

}  // namespace waybill::postgres
