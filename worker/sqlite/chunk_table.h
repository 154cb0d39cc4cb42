#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/sqlite/database.h"

namespace waybill::sqlite {

// Shows a chunk to one connection as a virtual table, so that a single INSERT ... SELECT takes all
// of its rows, with nothing bound and nothing copied on the way.
class ChunkTable {
 public:
  struct Content {
    size_t columns = 0;
    std::string_view bytes;
  };

  ChunkTable(Database& database, size_t columns);
  ChunkTable(ChunkTable&&) = delete;

  // `table` is quoted, and has the chunk's columns. Returns how many rows went in.
  uint64_t insert_into(const std::string& table, std::string_view chunk);

 private:
  Database& database_;
  Content content_;
};

}  // namespace waybill::sqlite
