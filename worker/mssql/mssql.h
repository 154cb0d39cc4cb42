#pragma once

#include <memory>

#include "worker/target/target.h"

// SQL Server as a target, through FreeTDS. Its chunks are in the native format, from worker/bcp.
namespace waybill::mssql {

std::unique_ptr<Target> make_target(const Assignment& assignment);

}  // namespace waybill::mssql
