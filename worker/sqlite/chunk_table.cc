#include "worker/sqlite/chunk_table.h"

#include <sqlite3.h>

#include <new>

#include "worker/sqlite/chunk_format.h"

namespace waybill::sqlite {
namespace {

struct Table : sqlite3_vtab {
  const ChunkTable::Content* content;
};

// SQLite asks for a row's columns in order, so the cursor stands at the next one.
struct Cursor : sqlite3_vtab_cursor {
  const char* row;
  const char* end;
  const char* value;
  int column;

  void move_to(const char* start) {
    row = start;
    value = start < end ? start + kStrideBytes : start;
    column = 0;
  }
};

int connect(sqlite3* database, void* content, int /*count*/, const char* const* /*arguments*/,
            sqlite3_vtab** table, char** /*error*/) noexcept {
  const auto* chunk = static_cast<const ChunkTable::Content*>(content);
  std::string schema = "CREATE TABLE x(c0";
  for (size_t i = 1; i < chunk->columns; ++i) schema += ",c" + std::to_string(i);
  const int result = sqlite3_declare_vtab(database, (schema + ")").c_str());
  if (result != SQLITE_OK) return result;
  *table = new (std::nothrow) Table{{}, chunk};
  return *table != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

int disconnect(sqlite3_vtab* table) {
  delete static_cast<Table*>(table);
  return SQLITE_OK;
}

int best_index(sqlite3_vtab* /*table*/, sqlite3_index_info* /*info*/) { return SQLITE_OK; }

int open_cursor(sqlite3_vtab* /*table*/, sqlite3_vtab_cursor** cursor) {
  *cursor = new (std::nothrow) Cursor{};
  return *cursor != nullptr ? SQLITE_OK : SQLITE_NOMEM;
}

int close_cursor(sqlite3_vtab_cursor* cursor) {
  delete static_cast<Cursor*>(cursor);
  return SQLITE_OK;
}

int start_scan(sqlite3_vtab_cursor* base, int /*index*/, const char* /*name*/, int /*count*/,
               sqlite3_value** /*arguments*/) {
  auto& cursor = *static_cast<Cursor*>(base);
  const std::string_view bytes = static_cast<Table*>(base->pVtab)->content->bytes;
  cursor.end = bytes.end();
  cursor.move_to(bytes.begin());
  return SQLITE_OK;
}

int next_row(sqlite3_vtab_cursor* base) {
  auto& cursor = *static_cast<Cursor*>(base);
  cursor.move_to(cursor.row + load<uint32_t>(cursor.row));
  return SQLITE_OK;
}

int at_end(sqlite3_vtab_cursor* base) {
  const auto& cursor = *static_cast<Cursor*>(base);
  return cursor.row >= cursor.end ? 1 : 0;
}

int give_column(sqlite3_vtab_cursor* base, sqlite3_context* context, int column) {
  auto& cursor = *static_cast<Cursor*>(base);
  if (column != cursor.column) [[unlikely]] {
    cursor.move_to(cursor.row);
    for (; cursor.column < column; ++cursor.column) cursor.value += value_bytes(cursor.value);
  }
  const char* const value = cursor.value;
  cursor.value += value_bytes(value);
  ++cursor.column;
  switch (static_cast<Tag>(*value)) {
    case Tag::null: sqlite3_result_null(context); break;
    case Tag::integer: sqlite3_result_int64(context, load<int64_t>(value + 1)); break;
    case Tag::real: sqlite3_result_double(context, load<double>(value + 1)); break;
    case Tag::text:
      sqlite3_result_text(context, value + kStringHeadBytes, load<int>(value + 1), SQLITE_STATIC);
      break;
    case Tag::blob:
      sqlite3_result_blob(context, value + kStringHeadBytes, load<int>(value + 1), SQLITE_STATIC);
      break;
  }
  return SQLITE_OK;
}

int give_rowid(sqlite3_vtab_cursor* base, sqlite3_int64* rowid) {
  const auto& cursor = *static_cast<Cursor*>(base);
  *rowid = cursor.row - cursor.end;
  return SQLITE_OK;
}

// Without xCreate, the table exists under the module's name and leaves nothing in the schema.
constexpr sqlite3_module kModule = {.xConnect = connect,
                                    .xBestIndex = best_index,
                                    .xDisconnect = disconnect,
                                    .xOpen = open_cursor,
                                    .xClose = close_cursor,
                                    .xFilter = start_scan,
                                    .xNext = next_row,
                                    .xEof = at_end,
                                    .xColumn = give_column,
                                    .xRowid = give_rowid};

}  // namespace

ChunkTable::ChunkTable(Database& database, size_t columns)
    : database_(database), content_{.columns = columns} {
  if (sqlite3_create_module(database.handle(), "_waybill_chunk", &kModule, &content_) !=
      SQLITE_OK) {
    database.fail();
  }
}

uint64_t ChunkTable::insert_into(const std::string& table, std::string_view chunk) {
  content_.bytes = chunk;
  database_.run("INSERT INTO " + table + " SELECT * FROM _waybill_chunk");
  return sqlite3_changes64(database_.handle());
}

}  // namespace waybill::sqlite
