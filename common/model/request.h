#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/model/fields.h"
#include "common/model/input.h"

namespace waybill {

// A file is the same source for as long as all of this stays the same.
struct FileIdentity {
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  WAYBILL_FIELDS(device, inode, size, modified_ns);

  bool operator==(const FileIdentity&) const = default;
};

struct SourceSpec {
  std::string name;  // As the user typed it, or "standard input".
  std::string path;  // Absolute. Empty for a stream.
  // Standard input, a FIFO or the like, which exists only as the descriptor that the client sent.
  bool stream = false;
  FileIdentity identity;
  WAYBILL_FIELDS(name, path, stream, identity);
};

enum class Engine : uint8_t { sqlite, postgresql };

// Where to load, resolved so that it means the same in any process. It holds no secret.
struct TargetSpec {
  Engine engine = Engine::sqlite;
  std::string name;               // For messages.
  std::string path;               // SQLite: absolute, with symbolic links resolved.
  std::vector<Setting> settings;  // PostgreSQL: libpq's keywords.
  std::string connection;         // The name after `@`, from which the daemon fills in the rest.
  uint32_t umask = 022;
  WAYBILL_FIELDS(engine, name, path, settings, connection, umask);
};

// Travels over sockets only: never to the journal, a log or a message.
struct Secrets {
  std::vector<Setting> settings;  // PostgreSQL: `password` and `sslpassword`.
  WAYBILL_FIELDS(settings);
};

enum class Mode : uint8_t { create, append };
enum class Verify : uint8_t { digest, count };

struct TableOptions {
  std::string name;  // `table`, `schema.table`, or either with parts in double quotes.
  Mode mode = Mode::create;
  bool no_create = false;
  bool require_columns = false;
  bool ignore_extra_columns = false;
  WAYBILL_FIELDS(name, mode, no_create, require_columns, ignore_extra_columns);
};

struct LoadRequest {
  std::vector<SourceSpec> sources;
  InputOptions input;
  TargetSpec target;
  TableOptions table;
  Verify verify = Verify::digest;
  std::vector<Setting> limits;  // By config key, as typed. They override the daemon's.
  WAYBILL_FIELDS(sources, input, target, table, verify, limits);
};

}  // namespace waybill
