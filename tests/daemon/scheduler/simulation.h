#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace waybill::test {

// Drives the real scheduler through one random history of delays, failures, lost replies, backends
// that outlive their workers, lost stages, cancels, pauses and restarts. Throws at a broken
// invariant. Counts in `seen` how each job ended and what it met on the way.
void simulate(uint64_t seed, std::map<std::string, int>& seen);

}  // namespace waybill::test
