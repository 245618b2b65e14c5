#include "queue/engine_thread.h"

#include <algorithm>

#include "text/refusal.h"

namespace outbox {

EngineThread::EngineThread(Options options, std::unique_ptr<Transport> transport)
    : onWorking_(std::move(options.onWorking)),
      environment_{systemDisk(), Random(), systemTime, [this](Action job) { pool_.post(std::move(job)); },
                   [this] { wake(); }} {
  if (!transport) refuse("transport", "is required");
  setWorking(true);
  try {
    engine_ = std::make_unique<Engine>(environment_, options, std::move(transport));
    // The first rows that anyone reads then show what was running as queued.
    thread_ = std::thread([this, wakeAt = engine_->step()] { loop(wakeAt); });
    environment_.engineThread = thread_.get_id();
  } catch (...) {
    setWorking(false);
    throw;
  }
}

EngineThread::~EngineThread() {
  engine_->close();
  thread_.join();
}

void EngineThread::wake() {
  {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(awake_, true)) return;
  }
  woken_.notify_one();
}

void EngineThread::setWorking(bool working) {
  if (std::exchange(working_, working) != working && onWorking_) callHost([&] { onWorking_(working); });
}

void EngineThread::loop(std::optional<Time> wakeAt) {
  // A wait is turned into nanoseconds, in which a far deadline would overflow.
  constexpr Duration kLongestSleep = std::chrono::hours(24 * 365);
  while (!engine_->closed()) {
    std::unique_lock lock(mutex_);
    if (!awake_ && (!wakeAt || *wakeAt > systemTime())) {
      lock.unlock();
      setWorking(engine_->working());
      lock.lock();
      const Time latest = systemTime() + kLongestSleep;
      woken_.wait_until(lock, std::min(wakeAt.value_or(latest), latest), [&] { return awake_; });
    }
    awake_ = false;
    lock.unlock();
    setWorking(true);
    wakeAt = engine_->step();
  }
  setWorking(false);
}

}  // namespace outbox
