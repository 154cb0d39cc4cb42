#include "common/postgres/client.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <future>
#include <sstream>
#include <thread>

#include "common/error/error.h"
#include "common/text/printable.h"
#include "common/text/utf8.h"

namespace waybill::postgres {
namespace {

constexpr size_t kMaxMessageBytes = 600;  // The server may repeat a whole row or value.

template <typename Number>
Number to_number(std::string_view text) {
  Number value = 0;
  std::from_chars(text.begin(), text.end(), value);
  return value;
}

std::string_view field(const PGresult* result, int code) {
  const char* text = PQresultErrorField(result, code);
  return text != nullptr ? text : "";
}

// Of two settings with one name, libpq takes the later.
std::vector<Setting> settings_of(const TargetSpec& server, const std::vector<Setting>& secrets,
                                 const std::string& application) {
  std::vector<Setting> all{{"connect_timeout", "10"},
                           {"keepalives_idle", "30"},
                           {"keepalives_interval", "10"},
                           {"keepalives_count", "6"},
                           // Keepalives are not sent while data waits to be acknowledged.
                           {"tcp_user_timeout", "120000"}};
  for (const auto* given : {&server.settings, &secrets}) {
    all.insert(all.end(), given->begin(), given->end());
  }
  std::erase_if(all, [](const Setting& setting) { return setting.name == kTicketCache; });
  all.push_back({"client_encoding", "UTF8"});
  all.push_back({"application_name", application});
  return all;
}

// libpq has no setting for it, and the daemon's threads share one environment. Kerberos keeps this
// name for each thread, and is loaded only if libpq was built with it.
void choose_ticket_cache(const std::vector<Setting>& secrets) {
  using Choose = uint32_t (*)(uint32_t* detail, const char* name, const char** former);
  const auto choose = reinterpret_cast<Choose>(dlsym(RTLD_DEFAULT, "gss_krb5_ccache_name"));
  const auto cache = std::ranges::find(secrets, kTicketCache, &Setting::name);
  uint32_t detail = 0;
  if (choose != nullptr && cache != secrets.end()) choose(&detail, cache->value.c_str(), nullptr);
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
  // libpq tries no further host once one has refused the login.
  if (PQconnectionNeedsPassword(connection) != 0 || has(" 28P01: ")) {
    throw Error(codes::login_failed,
                what + ". Give the password in the URL, PGPASSWORD or ~/.pgpass.");
  }
  const bool refused = has(" 28000: ") || has(" 3D000: ") || has(" 42501: ");
  // Its words for a host that is not what target_session_attrs asks for.
  if (!refused && (has("session is read-only") || has("session is not read-only") ||
                   has(" in hot standby mode"))) {
    throw Error(
        codes::target_busy,
        what + ". No host suits target_session_attrs. Load again once the failover has ended.");
  }
  if (!refused &&
      (has(" 57P0") || has("server login has been failing") || has("client_login_timeout"))) {
    throw Error(codes::target_unreachable, what + ". Check that the server runs.");
  }
  throw Error(codes::login_failed, what + ". Check the user, the database and pg_hba.conf.");
}

}  // namespace

Handle connect(const TargetSpec& server, const std::vector<Setting>& secrets,
               const std::string& application) {
  choose_ticket_cache(secrets);
  const std::vector<Setting> settings = settings_of(server, secrets, application);
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const Setting& setting : settings) {
    names.push_back(setting.name.c_str());
    values.push_back(setting.value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);

  Handle handle(PQconnectdbParams(names.data(), values.data(), 0), PQfinish);
  if (PQstatus(handle.get()) == CONNECTION_OK) return handle;

  const std::string what =
      fmt::format("cannot connect to {}: {}", printable(server.name), last_error(handle.get()));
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

void Canceller::cancel() const noexcept {
  constexpr std::chrono::seconds kCancelWithin{2};
  if (!cancel_) return;
  try {
    std::packaged_task<void()> request([cancel = cancel_] {
      std::array<char, 256> unread{};
      PQcancel(cancel.get(), unread.data(), unread.size());
    });
    const std::future<void> answered = request.get_future();
    std::thread(std::move(request)).detach();
    answered.wait_for(kCancelWithin);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a cancel may always be lost.
  }
}

std::string literal(std::string_view text) {
  std::string constant = "E'";
  for (const char byte : text) {
    if (byte == '\'' || byte == '\\') constant += byte;
    constant += byte;
  }
  return constant + '\'';
}

uint64_t Result::rows_changed() const { return to_number<uint64_t>(PQcmdTuples(result_.get())); }

int64_t Result::integer(int row, int column) const {
  const char* digits = PQgetvalue(get(), row, column);
  ensure(digits != nullptr, "a result has the row and the column that are read");
  return to_number<int64_t>(digits);
}

std::string one_line(std::string_view message) {
  std::string line;
  for (const char byte : shorten(message, kMaxMessageBytes)) {
    if (byte != '\n' && byte != '\t') {
      line += byte;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  while (line.ends_with(' ') || line.ends_with('.')) line.pop_back();
  return printable(line) + (message.size() > kMaxMessageBytes ? ".." : "");
}

std::string last_error(const PGconn* connection) {
  std::istringstream lines(PQerrorMessage(connection));
  std::string message;
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('\t')) message += (message.empty() ? "" : "; ") + line;
  }
  return one_line(message);
}

std::string_view sqlstate_of(const PGresult* result) { return field(result, PG_DIAG_SQLSTATE); }

std::string server_words(const PGresult* result) {
  std::string said = one_line(field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (const auto detail = field(result, PG_DIAG_MESSAGE_DETAIL); !detail.empty()) {
    said += ". " + one_line(detail);
  }
  return said;
}

}  // namespace waybill::postgres
