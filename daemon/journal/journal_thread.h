#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/journal/journal.h"
#include "daemon/loop/loop.h"
#include "daemon/loop/side_thread.h"

namespace waybill {

// Does the daemon's own disk work, in order and off the loop.
class JournalThread {
 public:
  using Done = std::function<void(std::optional<Failure>)>;

  JournalThread(Loop& loop, Journal& journal) : loop_(loop), journal_(journal) {}

  // `done` runs on the loop, with what `work` threw.
  void run(std::function<void(Journal&)> work, Done done);
  // The same, between the fault points of the durable step `step`.
  void write(const std::string& step, std::function<void(Journal&)> work, Done done);
  void save(const std::string& step, const JobRecord& record, Done done);

  const std::string& uuid() const { return journal_.uuid(); }

 private:
  Loop& loop_;
  Journal& journal_;
  SideThread thread_;
};

}  // namespace waybill
