#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/descriptor.h"
#include "common/sqlite/database.h"
#include "worker/bcp/table.h"
#include "worker/target/modes.h"

namespace waybill::bcp {

// What a load is about to publish.
struct Intent {
  std::string staged;  // The path of the file that is to become NAME.bcp.
  Publication publication;
  std::string bookmark;
};

// The directory's publications, --once keys and bookmarks, in the SQLite file .waybill.db. Holding
// this is holding the directory's lock.
//
// A publication commits by the rename of its data file, which no transaction can include. So its
// intent is recorded first, and whoever holds the lock next concludes it by looking at the files.
class Records {
 public:
  // Throws `lock_timeout`. Makes neither the directory nor the file.
  explicit Records(const Assignment& assignment);

  std::optional<Publication> publication();
  // The answer to the request, if its --once key has been used.
  std::optional<Publication> repeat(const TableFiles& files);
  std::string bookmark(const TableFiles& files);
  // A load that began after this one has published into the table.
  bool superseded(const TableFiles& files);
  // This is the content of a format or SQL file that was published for the table.
  bool wrote(const TableFiles& files, std::string_view content);

  Forgotten forget(const TableFiles& files);

  void intend(const TableFiles& files, const Intent& intent);
  // Makes the intent a publication if its file has been renamed, and otherwise undoes it.
  void conclude();

 private:
  void open(int flags);
  // Keys and bookmarks lapse when the data file is removed, or changed by anybody else.
  bool stands(const TableFiles& files);

  const Assignment& assignment_;
  std::string path_;
  Descriptor lock_;
  std::optional<sqlite::Database> database_;
};

}  // namespace waybill::bcp
