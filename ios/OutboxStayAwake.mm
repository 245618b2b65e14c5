#import "OutboxStayAwake.h"

#include <utility>

namespace outbox::ios {
namespace {
/// The queue works in many short turns, and each background task is a call to another process.
constexpr std::int64_t kLingerNanoseconds = 500'000'000;
}  // namespace

void StayAwake::set(bool working) {
  @autoreleasepool {
    std::unique_lock lock(mutex_);
    const std::uint64_t change = ++changes_;
    if (!working) {
      dispatch_after(dispatch_time(DISPATCH_TIME_NOW, kLingerNanoseconds), dispatch_get_main_queue(), ^{
        const std::scoped_lock later(mutex_);
        if (changes_ == change) endTask();
      });
    } else if (task_ == UIBackgroundTaskInvalid) {
      const std::uint64_t expiries = expiries_;
      // Not under the lock: UIKit may be waiting for an expiration handler that needs it.
      lock.unlock();
      // An app that keeps a task past its time is killed. A write that is frozen goes on at the next wake.
      const auto task = [UIApplication.sharedApplication beginBackgroundTaskWithName:@"Outbox"
                                                                   expirationHandler:^{
                                                                     const std::scoped_lock later(mutex_);
                                                                     ++expiries_;
                                                                     endTask();
                                                                   }];
      lock.lock();
      task_ = task;
      // The system refuses a task by calling its handler, which can come before its identifier does.
      if (expiries_ != expiries) endTask();
    }
  }
}

void StayAwake::endTask() {
  if (task_ == UIBackgroundTaskInvalid) return;
  [UIApplication.sharedApplication endBackgroundTask:std::exchange(task_, UIBackgroundTaskInvalid)];
}

}  // namespace outbox::ios
