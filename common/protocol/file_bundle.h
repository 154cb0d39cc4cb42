#pragma once

#include <cstddef>
#include <functional>

#include "common/os/descriptor.h"

// A message carries one descriptor, and a daemon opens no path for another user. So that user's
// files travel as a bundle: a socket whose queue holds all their descriptors, in order. The kernel
// keeps them, and neither side has more than a few open at a time.
namespace waybill {

// `open` gives each file in turn. Nothing if the kernel will not queue that many, which the hard
// limit on open files and the size of a socket's buffer decide. Raises this process's soft limit.
Descriptor bundle_files(size_t count, const std::function<Descriptor(size_t)>& open);

bool is_bundle(int descriptor);

// A copy of one descriptor, which stays in the bundle. Nothing if it is not there.
Descriptor file_in_bundle(int bundle, size_t index);

}  // namespace waybill
