#include "common/tds/library.h"

#include <fmt/core.h>
#include <sybdb.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <set>
#include <utility>

#include "common/os/descriptor.h"

namespace waybill::tds {
namespace {

constexpr int kLoginSeconds = 15;
constexpr int kLastInformational = 10;  // Of the server's severities.
constexpr size_t kMostComplaints = 16;
constexpr int kPacketBytes = 16'383;  // The most that SQL Server takes with encryption.

int on_server_message(DBPROCESS*, DBINT number, int, int severity, char* text, char*, char*, int) {
  std::vector<Complaint>& list = complaints().server;
  if (severity > kLastInformational && list.size() < kMostComplaints) {
    list.push_back({number, severity, text != nullptr ? text : ""});
  }
  return 0;
}

int on_library_error(DBPROCESS*, int severity, int number, int os_number, char* text,
                     char* os_text) {
  std::vector<Complaint>& list = complaints().library;
  if (number != SYBESMSG && list.size() < kMostComplaints) {
    const char* reason = os_number > 0 && os_text != nullptr ? os_text : text;
    list.push_back({number, severity, reason != nullptr ? reason : ""});
  }
  return INT_CANCEL;
}

void start_library() {
  if (dbinit() != SUCCEED) throw std::bad_alloc();
  dbmsghandle(on_server_message);
  dberrhandle(on_library_error);
}

std::string setting_of(const std::vector<Setting>& settings, std::string_view name) {
  const auto found = std::ranges::find(settings, name, &Setting::name);
  return found != settings.end() ? found->value : "";
}

// FreeTDS has one path of its configuration for the whole process, so logins take turns.
struct Logins {
  std::mutex turn;
  std::set<std::string> worked;  // By TargetSpec::name.
};

Logins& logins() {
  static Logins all;
  return all;
}

}  // namespace

bool wants_encryption(const TargetSpec& server) {
  return setting_of(server.settings, "encrypt") != "no";
}

void remember_login(const TargetSpec& server) {
  const std::lock_guard lock(logins().turn);
  logins().worked.insert(server.name);
}

void clear_environment() {
  for (const char* name : {"TDSHOST", "TDSPORT", "TDSVER", "TDSDUMP", "TDSDUMPCONFIG"}) {
    unsetenv(name);
  }
}

Complaints& complaints() {
  thread_local Complaints reported;
  return reported;
}

// The section has the host's name, since the login repeats it and Azure routes by that.
std::string configuration_of(const TargetSpec& server) {
  const auto value = [&](std::string_view name) { return setting_of(server.settings, name); };
  std::string text = fmt::format(
      "[{0}]\nhost = {0}\ntds version = 7.4\nconnect timeout = {1}\ninitial block size = {2}\n"
      "encryption = {3}\n",
      value("host"), kLoginSeconds, kPacketBytes, wants_encryption(server) ? "require" : "off");
  for (const auto& [option, name] : {std::pair{"port", "port"},
                                     {"instance", "instance"},
                                     {"ca file", "ca_file"},
                                     {"crl file", "crl_file"},
                                     {"check certificate hostname", "check_hostname"}}) {
    if (!value(name).empty()) text += fmt::format("{} = {}\n", option, value(name));
  }
  return text;
}

DBPROCESS* log_in(const TargetSpec& server, const std::vector<Setting>& secrets,
                  const std::string& application) {
  static std::once_flag started;
  std::call_once(started, start_library);
  const auto value = [&](std::string_view name) { return setting_of(server.settings, name); };

  const std::unique_ptr<LOGINREC, decltype(&dbloginfree)> login(dblogin(), dbloginfree);
  if (!login) throw std::bad_alloc();
  for (const auto& [field, text] : {std::pair{DBSETUSER, value("user")},
                                    {DBSETPWD, setting_of(secrets, "password")},
                                    {DBSETDBNAME, value("database")},
                                    {DBSETAPP, application},
                                    {DBSETCHARSET, "UTF-8"},
                                    {DBSETNATLANG, "us_english"}}) {
    if (dbsetlname(login.get(), text.c_str(), field) != SUCCEED) {
      throw Error(codes::bad_target,
                  "FreeTDS takes a user, password or database of at most 128 bytes. Mend the URL.");
    }
  }

  const Descriptor file(memfd_create("freetds.conf", MFD_CLOEXEC));
  const std::string configuration = configuration_of(server);
  if (!file || write(file.get(), configuration.data(), configuration.size()) !=
                   static_cast<ssize_t>(configuration.size())) {
    throw_errno("write FreeTDS's configuration");
  }
  std::string path = fmt::format("/proc/self/fd/{}", file.get());

  const std::lock_guard lock(logins().turn);
  dbsetifile(path.data());
  complaints() = {};
  DBPROCESS* process = dbopen(login.get(), value("host").c_str());
  const Complaints reported = std::exchange(complaints(), {});
  if (process == nullptr) {
    throw_login_error(reported, {.server = server.name,
                                 .encrypted = wants_encryption(server),
                                 .worked_before = logins().worked.contains(server.name)});
  }
  logins().worked.insert(server.name);
  return process;
}

}  // namespace waybill::tds
