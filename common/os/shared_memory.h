#pragma once

#include <cstddef>
#include <memory>

namespace boost::interprocess {
class mapped_region;
}

namespace waybill {

// A mapping of the first `size` bytes of a memfd; `size` is not 0.
class SharedMemory {
 public:
  enum class Access : bool { read, write };

  SharedMemory(int descriptor, size_t size, Access access);
  ~SharedMemory();

  char* data() const;

 private:
  std::unique_ptr<boost::interprocess::mapped_region> region_;
};

}  // namespace waybill
