#include "os/alarm.h"

#include <algorithm>
#include <utility>

#include "os/environment.h"

#ifndef __APPLE__
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#endif

namespace outbox {
namespace {

/// A far deadline would overflow in nanoseconds, and in a 32-bit time_t.
constexpr Duration kLongestSleep = std::chrono::hours(24 * 365);

}  // namespace

bool Alarm::due(std::optional<Duration> uptime) {
  const std::scoped_lock lock(mutex_);
  return rung_ || (uptime && *uptime <= systemUptime());
}

#ifdef __APPLE__

Alarm::Alarm() = default;
Alarm::~Alarm() = default;

void Alarm::ring() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(rung_, true)) woken_.notify_one();
}

void Alarm::sleep(std::optional<Duration> uptime) {
  std::unique_lock lock(mutex_);
  // The wait stands still while the device sleeps, so it is taken in pieces.
  for (Duration left; !rung_ && (left = uptime ? *uptime - systemUptime() : kLongestSleep) > Duration::zero();) {
    woken_.wait_for(lock, uptime ? std::min<Duration>(left, std::chrono::minutes(1)) : left);
  }
  rung_ = false;
}

#else

Alarm::Alarm()
    : timer_(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)), bell_(timer_ < 0 ? -1 : ::eventfd(0, EFD_CLOEXEC)) {
  if (bell_ >= 0) return;
  const std::string cause = std::generic_category().message(errno);
  if (timer_ >= 0) ::close(timer_);
  throw Error(ErrorCode::Storage, "cannot make the queue's timer: " + cause);
}

Alarm::~Alarm() {
  ::close(timer_);
  ::close(bell_);
}

void Alarm::ring() {
  std::unique_lock lock(mutex_);
  if (std::exchange(rung_, true) || !sleeping_) return;
  lock.unlock();
  ::eventfd_write(bell_, 1);
}

void Alarm::sleep(std::optional<Duration> uptime) {
  std::unique_lock lock(mutex_);
  const Duration now = systemUptime();
  if (!rung_ && (!uptime || *uptime > now)) {
    sleeping_ = true;
    lock.unlock();
    if (uptime) uptime = std::min(*uptime, now + kLongestSleep);
    if (uptime != std::exchange(timerSetTo_, uptime)) {
      const auto milliseconds = (uptime.value_or(now) - now).count();  // Zero turns the timer off.
      itimerspec time{};
      time.it_value = {static_cast<time_t>(milliseconds / 1000), static_cast<long>(milliseconds % 1000) * 1'000'000};
      ::timerfd_settime(timer_, 0, &time, nullptr);
    }
    std::array<pollfd, 2> waits{{{bell_, POLLIN, 0}, {timer_, POLLIN, 0}}};
    ::poll(waits.data(), waits.size(), -1);
    if (eventfd_t count = 0; waits[0].revents != 0) ::eventfd_read(bell_, &count);
    lock.lock();
    sleeping_ = false;
  }
  rung_ = false;
}

#endif

}  // namespace outbox
