#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/protocol/worker_messages.h"

namespace waybill::postgres {

// Text as a string constant, whatever `standard_conforming_strings` is.
std::string literal(std::string_view text);

// "schema"."name"
std::string qualified(std::string_view schema, std::string_view name);

// What a job's backends show in pg_stat_activity.
std::string application_name(std::string_view job);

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

// An importer's connection, made when it is first needed and again after it broke.
class Connection {
 public:
  explicit Connection(const Assignment& assignment) : assignment_(assignment) {}

  const Assignment& assignment() const { return assignment_; }

  // Connects unless there is a sound connection outside any transaction.
  void open();
  // Whether a pooler stood in between when it was last opened, so that its backend is not its own.
  bool pooled() const { return pooled_; }
  int server_version() const { return PQserverVersion(handle_.get()); }

  // Any number of statements, in one round trip. Returns the last one's result.
  Result run(const std::string& sql);
  // Exactly one statement, with $1 if there is a parameter.
  Result run_one(const std::string& sql, const char* parameter = nullptr);

  // `sql` ends in a binary COPY. Rows are in its format, without its header and trailer.
  uint64_t copy_in(const std::string& sql, std::string_view rows);
  void copy_out(const std::string& sql, const std::function<void(std::string_view row)>& take);

  // Leaves no transaction open, if need be by hanging up.
  void roll_back() noexcept;

 private:
  using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;

  Handle connect() const;
  Result checked(PGresult* raw) const;
  Result finish_copy();
  [[noreturn]] void fail(const PGresult* result) const;

  const Assignment& assignment_;
  Handle handle_{nullptr, PQfinish};
  bool pooled_ = false;
};

}  // namespace waybill::postgres
