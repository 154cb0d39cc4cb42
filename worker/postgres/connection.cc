#include "worker/postgres/connection.h"

#include <fmt/core.h>

#include <charconv>
#include <vector>

#include "common/text/printable.h"
#include "worker/postgres/errors.h"
#include "worker/target/columns.h"
#include "worker/target/pulse.h"

namespace waybill::postgres {
namespace {

using namespace std::string_view_literals;

constexpr int kOldestServer = 120000;
constexpr std::string_view kCopyHeader = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;
constexpr std::string_view kCopyTrailer = "\377\377";
// Both libpq and the server copy a message whole, so it should fit their caches.
constexpr size_t kCopyMessageBytes = size_t{128} * 1024;

template <typename Number>
Number to_number(std::string_view text) {
  Number value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

// Of two settings with one name, libpq takes the later.
std::vector<Setting> settings_of(const Assignment& assignment) {
  std::vector<Setting> all{{"connect_timeout", "10"},
                           {"keepalives_idle", "30"},
                           {"keepalives_interval", "10"},
                           {"keepalives_count", "6"}};
  for (const auto* given : {&assignment.request.target.settings, &assignment.secrets.settings}) {
    all.insert(all.end(), given->begin(), given->end());
  }
  all.push_back({"client_encoding", "UTF8"});
  all.push_back({"application_name", application_name(assignment.job)});
  return all;
}

// For a server that is up and has turned us away twice, the second time with a verbose message:
// libpq shows a failed connection's SQLSTATE nowhere else.
[[noreturn]] void throw_refusal(const PGconn* connection, const std::string& what) {
  const std::string_view verbose = PQerrorMessage(connection);
  const auto has = [&](std::string_view text) { return verbose.find(text) != std::string::npos; };
  // PgBouncer has one SQLSTATE for every refusal, but its words are never translated.
  if (has(" 53300: ") || has("max_client_conn")) {
    throw Error(codes::target_busy, what + ". Load again when the server is less busy.");
  }
  if (has(" 57P0") || has("server login has been failing") || has("client_login_timeout")) {
    throw Error(codes::target_unreachable, what + ". Check that the server runs.");
  }
  if (PQconnectionNeedsPassword(connection) != 0 || has(" 28P01: ")) {
    throw Error(codes::login_failed,
                what + ". Give the password in the URL, PGPASSWORD or ~/.pgpass.");
  }
  throw Error(codes::login_failed, what + ". Check the user, the database and pg_hba.conf.");
}

}  // namespace

std::string literal(std::string_view text) {
  std::string constant = "E'";
  for (const char byte : text) {
    if (byte == '\'' || byte == '\\') constant += byte;
    constant += byte;
  }
  return constant + '\'';
}

std::string qualified(std::string_view schema, std::string_view name) {
  return quote_name(schema) + '.' + quote_name(name);
}

std::string application_name(std::string_view job) { return fmt::format("waybill {}", job); }

uint64_t Result::rows_changed() const { return to_number<uint64_t>(PQcmdTuples(result_.get())); }

int64_t Result::integer(int row, int column) const {
  return to_number<int64_t>(PQgetvalue(get(), row, column));
}

Connection::Handle Connection::connect() const {
  const std::vector<Setting> settings = settings_of(assignment_);
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const Setting& setting : settings) {
    names.push_back(setting.name.c_str());
    values.push_back(setting.value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);

  const Waiting waiting;
  Handle handle(PQconnectdbParams(names.data(), values.data(), 0), PQfinish);
  if (PQstatus(handle.get()) == CONNECTION_OK) return handle;

  const std::string what =
      fmt::format("cannot connect to {}: {}", printable(assignment_.request.target.name),
                  last_error(handle.get()));
  const auto require_server = [&] {
    const PGPing ping = PQpingParams(names.data(), values.data(), 0);
    if (ping == PQPING_NO_ATTEMPT) throw Error(codes::bad_target, what + ". Mend the URL.");
    if (ping != PQPING_OK) {
      throw Error(codes::target_unreachable,
                  what + ". Check the host and the port, and that the server runs.");
    }
  };
  require_server();
  // The server may have come up between the attempt and the ping, or go down after it.
  PQsetErrorVerbosity(handle.get(), PQERRORS_VERBOSE);
  PQreset(handle.get());
  PQsetErrorVerbosity(handle.get(), PQERRORS_DEFAULT);
  if (PQstatus(handle.get()) == CONNECTION_OK) return handle;
  require_server();
  throw_refusal(handle.get(), what);
}

void Connection::open() {
  if (PQtransactionStatus(handle_.get()) == PQTRANS_IDLE) return;
  handle_.reset();
  Handle handle = connect();
  if (PQserverVersion(handle.get()) < kOldestServer) {
    throw Error(codes::bad_target,
                fmt::format("{} is older than PostgreSQL 12. Upgrade the server.",
                            printable(assignment_.request.target.name)));
  }
  PQsetNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  handle_ = std::move(handle);
  pooled_ = run("SELECT pg_backend_pid()").integer(0, 0) != PQbackendPID(handle_.get());
}

void Connection::fail(const PGresult* result) const {
  throw_server_error(handle_.get(), result, assignment_.request.target.name);
}

Result Connection::checked(PGresult* raw) const {
  Result result(raw);
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE) fail(raw);
  return result;
}

Result Connection::run(const std::string& sql) {
  const Waiting waiting;
  return checked(PQexec(handle_.get(), sql.c_str()));
}

Result Connection::run_one(const std::string& sql, const char* parameter) {
  const Waiting waiting;
  return checked(PQexecParams(handle_.get(), sql.c_str(), parameter != nullptr ? 1 : 0, nullptr,
                              &parameter, nullptr, nullptr, 0));
}

Result Connection::finish_copy() {
  PGresult* outcome = PQgetResult(handle_.get());
  // A connection that broke while copying would report the copy for ever.
  while (PQstatus(handle_.get()) == CONNECTION_OK &&
         Result(PQgetResult(handle_.get())).get() != nullptr) {
  }
  Result result = checked(outcome);
  if (PQresultStatus(outcome) != PGRES_COMMAND_OK) fail(nullptr);
  return result;
}

uint64_t Connection::copy_in(const std::string& sql, std::string_view rows) {
  const Waiting waiting;
  run(sql);
  const auto put = [&](std::string_view bytes) {
    if (PQputCopyData(handle_.get(), bytes.data(), static_cast<int>(bytes.size())) != 1) {
      fail(nullptr);
    }
  };
  put(kCopyHeader);
  for (size_t at = 0; at < rows.size(); at += kCopyMessageBytes) {
    put(rows.substr(at, kCopyMessageBytes));
  }
  put(kCopyTrailer);
  if (PQputCopyEnd(handle_.get(), nullptr) != 1) fail(nullptr);
  return finish_copy().rows_changed();
}

void Connection::copy_out(const std::string& sql,
                          const std::function<void(std::string_view row)>& take) {
  const Waiting waiting;
  run(sql);
  // The protocol gives each row a message. The header shares the first; the trailer is the last.
  for (size_t skip = kCopyHeader.size();; skip = 0) {
    char* data = nullptr;
    const int size = PQgetCopyData(handle_.get(), &data, 0);
    if (size == -1) break;
    if (size < 0) fail(nullptr);
    const std::unique_ptr<char, decltype(&PQfreemem)> owner(data, PQfreemem);
    const std::string_view row = std::string_view(data, size).substr(skip);
    if (row != kCopyTrailer) take(row);
  }
  finish_copy();
}

void Connection::roll_back() noexcept {
  const PGTransactionStatusType status = PQtransactionStatus(handle_.get());
  if (status == PQTRANS_INTRANS || status == PQTRANS_INERROR) {
    const Waiting waiting;
    PQclear(PQexec(handle_.get(), "ROLLBACK"));
  }
  if (PQtransactionStatus(handle_.get()) != PQTRANS_IDLE) handle_.reset();
}

}  // namespace waybill::postgres
