#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/model/request.h"
#include "common/tds/errors.h"

struct tds_dblib_dbprocess;

// The state that db-lib keeps for the whole process: its error handlers and its configuration.
namespace waybill::tds {

// FreeTDS lets TDSHOST, TDSPORT and TDSVER overrule any setting, and TDSDUMP records all traffic.
// This removes them, so call it before there are threads.
void clear_environment();

// What db-lib has reported to this thread. Whoever looks at it empties it.
Complaints& complaints();

// The freetds.conf that says how to reach the server. Some settings can be given in no other way.
std::string configuration_of(const TargetSpec& server);

bool wants_encryption(const TargetSpec& server);

// Says that this login has worked, in another process. `log_in` remembers its own.
void remember_login(const TargetSpec& server);

// Throws as `throw_login_error` does.
tds_dblib_dbprocess* log_in(const TargetSpec& server, const std::vector<Setting>& secrets,
                            const std::string& application);

}  // namespace waybill::tds
