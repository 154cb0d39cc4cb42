#pragma once

#include "cli/console.h"
#include "cli/daemon_link.h"
#include "cli/interrupts.h"
#include "cli/load_options.h"
#include "cli/progress.h"
#include "cli/reconnector.h"

namespace waybill {

// The client's side of a Submit, from the request to the farewell, across any number of daemons.
class LoadClient {
 public:
  // `channel` is a fresh connection by `link`.
  LoadClient(const Console& console, const DaemonLink& link, Channel channel, PreparedLoad load,
             const LoadOptions& options);

  // Prints the result and returns the exit status, or exits with it once the job has ended.
  int run();

 private:
  void submit();
  void rejoin();
  // Waits until `report_` is one that ends the command.
  void await_result();
  // False if the daemon was lost first.
  bool follow(Progress& progress);
  void cancel_if_interrupted(Progress& progress);
  void confirm();
  void acknowledge();

  const Console& console_;
  Channel channel_;
  bool is_stream_;
  Descriptor source_;
  Submit submit_;
  Interrupts interrupts_;
  Reconnector reconnector_;
  Report report_;             // The latest.
  bool cancel_sent_ = false;  // On this connection.
};

}  // namespace waybill
