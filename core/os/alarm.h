#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>

#include "outbox/types.h"

namespace outbox {

/// Lets one thread sleep until a time that nobody's setting of the clock can move.
class Alarm {
 public:
  /// Throws Error (Storage) if the system has no descriptor left.
  Alarm();
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  /// Any thread. Ends the sleep, or the next one.
  void ring();
  /// Whether sleep() would return at once.
  bool due(std::optional<Duration> uptime);
  /// Until ring(), or until systemUptime() has reached `uptime`.
  void sleep(std::optional<Duration> uptime);

 private:
  std::mutex mutex_;
  bool rung_ = false;
#ifdef __APPLE__
  std::condition_variable woken_;
#else
  // A condition variable waits either by the wall clock, or by one that stands still while the device sleeps.
  int timer_ = -1;
  int bell_ = -1;
  bool sleeping_ = false;
  std::optional<Duration> timerSetTo_;
#endif
};

}  // namespace outbox
