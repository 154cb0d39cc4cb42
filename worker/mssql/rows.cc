#include "worker/mssql/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "common/bcp/code_page.h"
#include "common/tds/bulk_copy.h"
#include "worker/bcp/types.h"
#include "worker/bcp/utf16.h"
#include "worker/mssql/statements.h"
#include "worker/target/pulse.h"

namespace waybill::mssql {
namespace {

std::string_view as_utf16(std::string_view text, std::string& room) {
  if (room.size() < 2 * text.size()) room.resize(2 * text.size());
  return {room.data(), bcp::write_utf16(text, room.data())};
}

// One column of the stage, as the audit reads it back.
class StagedColumn {
 public:
  explicit StagedColumn(const Column& column) : field_(bcp::field_of(column)) {
    if (bcp::is_narrow(field_.type.base)) {
      code_page_ = &bcp::CodePage::numbered(field_.type.code_page);
    }
  }

  // Narrow text comes as the characters that the server takes it for, whatever FreeTDS knows of its
  // collation.
  std::string selection(const std::string& name) const {
    if (code_page_ == nullptr) return bracket(name);
    const uint32_t length = field_.type.length > bcp::kMaxSizedBytes / 2 ? 0 : field_.type.length;
    return fmt::format("CAST({} AS {})", bracket(name), bcp::type_name({.length = length}));
  }

  // A value that the encoder cannot have written leaves a row that it cannot have digested.
  void append(bcp::Value value, std::string& row) {
    if (value) value = native(*value);
    if (value || field_.prefix != 0) bcp::append_field(field_, value, row);
  }

 private:
  bcp::Value native(std::string_view value) {
    if (bcp::is_wide(field_.type.base)) return as_utf16(value, text_);
    if (code_page_ == nullptr) return tds::to_native(field_.type.base, value, room_);
    if (text_.size() < value.size()) text_.resize(value.size());
    const char* end = code_page_->encode(value, text_.data());
    return end != nullptr ? std::string_view(text_.data(), end) : value;
  }

  bcp::Field field_;
  const bcp::CodePage* code_page_ = nullptr;
  tds::ValueRoom room_{};
  std::string text_;
};

// A column whose narrow text goes to the stage as UTF-16.
struct WidenedColumn {
  size_t index;
  const bcp::CodePage* code_page;
  std::string utf8;
  std::string utf16;

  std::string_view widen(std::string_view bytes) {
    utf8.clear();
    ensure(code_page->decode(bytes, utf8), "the encoder writes text in its column's code page");
    return as_utf16(utf8, utf16);
  }
};

}  // namespace

uint64_t copy_rows(Transaction& transaction, const std::string& stage, uint64_t ordinal,
                   std::string_view chunk) {
  if (chunk.empty()) return 0;
  const Plan& plan = transaction.plan();
  bcp::RowCutter cutter(bcp::fields_of(plan.encoding));
  std::vector<bcp::Base> bases;
  std::vector<WidenedColumn> widened;
  for (size_t i = 0; i < plan.routes.size(); ++i) {
    const bcp::Type& type = cutter.fields()[i].type;
    bases.push_back(type.base);
    if (staged_wide(plan.encoding.columns[i], plan.routes[i])) {
      widened.push_back({i, &bcp::CodePage::numbered(type.code_page)});
    }
  }
  uint64_t order = ordinal << 32;
  std::vector<bcp::Value> row(bases.size());
  if (keeps_order(transaction.assignment().request.table)) {
    bases.push_back(bcp::Base::bigint);
    row.emplace_back(std::string_view(reinterpret_cast<const char*>(&order), sizeof order));
  }

  const Waiting waiting;
  tds::BulkCopy copy(transaction.connection(), stage, bases);
  for (; !chunk.empty(); ++order) {
    const size_t size = cutter.cut(chunk);
    ensure(size != 0, "a chunk holds whole rows");
    chunk.remove_prefix(size);
    std::ranges::copy(cutter.values(), row.begin());
    for (WidenedColumn& column : widened) {
      if (bcp::Value& value = row[column.index]) value = column.widen(*value);
    }
    copy.send(row);
  }
  return copy.finish();
}

Digest digest_rows(Transaction& transaction, const std::string& stage) {
  const Encoding& encoding = transaction.plan().encoding;
  std::vector<StagedColumn> columns;
  std::vector<std::string> selections;
  selections.reserve(encoding.columns.size());
  for (const Column& column : encoding.columns) {
    selections.push_back(columns.emplace_back(column).selection(column.name));
  }

  const Waiting waiting;
  tds::Connection& connection = transaction.connection();
  connection.start(
      fmt::format("SELECT {} FROM {} WITH (TABLOCK)", fmt::join(selections, ", "), stage));
  Digest digest;
  for (std::string row; connection.next_row(); row.clear()) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].append(connection.value(i), row);
    digest.add_row(encoding.algorithm, row);
  }
  return digest;
}

}  // namespace waybill::mssql
