#pragma once

#include <thread>

#include "ipc/socket.h"

namespace outbox::cli {

/// SIGTERM and SIGINT as something to poll. Make one in a process, before any thread, so that all inherit its mask.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Readable while a signal has not been taken.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Takes one signal. False if there is none.
  [[nodiscard]] bool take() const;

 private:
  ipc::Descriptor socket_;
  std::thread waiter_;
};

}  // namespace outbox::cli
