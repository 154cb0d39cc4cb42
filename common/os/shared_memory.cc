#include "common/os/shared_memory.h"

#include <sys/mman.h>

#include <boost/interprocess/mapped_region.hpp>

namespace waybill {
namespace {

namespace ipc = boost::interprocess;

// Interprocess has no class for a memfd, but maps anything with a handle.
struct Mappable {
  int descriptor;
  ipc::mapping_handle_t get_mapping_handle() const { return {descriptor, false}; }
};

}  // namespace

// A reader touches every page, so it has them all mapped in one call. A writer pays only for the
// pages that it fills.
SharedMemory::SharedMemory(int descriptor, size_t size, Access access)
    : region_(std::make_unique<ipc::mapped_region>(
          Mappable{descriptor}, access == Access::read ? ipc::read_only : ipc::read_write, 0, size,
          nullptr, access == Access::read ? MAP_POPULATE : 0)) {}

SharedMemory::~SharedMemory() = default;

char* SharedMemory::data() const { return static_cast<char*>(region_->get_address()); }

}  // namespace waybill
