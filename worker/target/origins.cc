#include "worker/target/origins.h"

#include <fmt/core.h>

#include <map>
#include <sstream>

namespace waybill {

std::string short_hash(std::string_view text) {
  return fmt::format("{:016x}", hash_bytes(text).low);
}

std::vector<std::string> header_hashes(const std::vector<std::string>& headers) {
  std::map<std::string_view, size_t> seen;
  std::vector<std::string> hashes;
  hashes.reserve(headers.size());
  for (const std::string& header : headers) {
    hashes.push_back(short_hash(fmt::format("{} {}", seen[header]++, header)));
  }
  return hashes;
}

void recall_origins(const std::string& text, std::vector<TableColumn>& columns) {
  std::map<std::string, ColumnOrigin> by_name;
  std::istringstream words(text);
  for (std::string name, header, flags; std::getline(words, name, ':') &&
                                        std::getline(words, header, ':') &&
                                        std::getline(words, flags, ' ');) {
    const auto has = [&](char flag) { return flags.find(flag) != std::string::npos; };
    by_name[name] = {.header = header,
                     .inferred = has('i'),
                     .unseen = has('u'),
                     .alike = has('a'),
                     .decimal = has('d'),
                     .sign = flags.empty() ? '0' : flags.back()};
  }
  for (TableColumn& column : columns) column.origin = by_name[short_hash(column.name)];
}

std::string spell_origins(const std::vector<TableColumn>& columns) {
  std::string text;
  for (const TableColumn& column : columns) {
    const ColumnOrigin& it = column.origin;
    if (it.header.empty()) continue;
    text +=
        fmt::format("{}:{}:{}{}{}{}{} ", short_hash(column.name), it.header, it.inferred ? "i" : "",
                    it.unseen ? "u" : "", it.alike ? "a" : "", it.decimal ? "d" : "", it.sign);
  }
  return text;
}

}  // namespace waybill
