#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/request.h"

// What PostgreSQL as a target and as a source both need of libpq.
namespace waybill::postgres {

inline constexpr std::string_view kCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
inline constexpr std::string_view kCopyTrailer = "\377\377";

// Among the secrets, though libpq does not know it: where the command's Kerberos tickets are. It
// does not outlast the user's session, and so is no part of what a load is.
inline constexpr const char* kTicketCache = "KRB5CCNAME";

using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;

// Throws `target_unreachable`, `target_busy`, `login_failed` or `bad_target`.
Handle connect(const TargetSpec& server, const std::vector<Setting>& secrets,
               const std::string& application);

// Asks the server to cancel a connection's running statement, if any. Any thread may use it.
class Canceller {
 public:
  Canceller() = default;
  explicit Canceller(PGconn* connection) : cancel_(PQgetCancel(connection), PQfreeCancel) {}

  // Waits two seconds at most, where PQcancel would wait for ever for a silent server.
  void cancel() const noexcept;

 private:
  std::shared_ptr<PGcancel> cancel_;
};

// Text as a string constant, whatever `standard_conforming_strings` is.
std::string literal(std::string_view text);

class Result {
 public:
  explicit Result(PGresult* result) : result_(result, PQclear) {}

  const PGresult* get() const { return result_.get(); }
  int rows() const { return PQntuples(get()); }
  uint64_t rows_changed() const;

  // NULL reads as empty, zero or false.
  std::string text(int row, int column) const { return PQgetvalue(get(), row, column); }
  int64_t integer(int row, int column) const;
  uint64_t count(int row, int column) const { return static_cast<uint64_t>(integer(row, column)); }
  bool boolean(int row, int column) const { return text(row, column) == "t"; }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

// A message of the server's or libpq's, on one line and printable.
std::string one_line(std::string_view message);

// The connection's last error, without the guesses that libpq adds on indented lines.
std::string last_error(const PGconn* connection);

// Empty unless the server reported the failure.
std::string_view sqlstate_of(const PGresult* result);

// The server's message and detail, on one line and printable.
std::string server_words(const PGresult* result);

}  // namespace waybill::postgres
