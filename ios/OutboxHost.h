#import <Foundation/Foundation.h>

#include <memory>
#include <mutex>

#import "OutboxStayAwake.h"
#import "OutboxTransport.h"
#include "outbox/queue.h"

namespace outbox::ios {

/// The app's one queue. It lives as long as the process. Any thread may call it.
class Host {
 public:
  static Host& shared();

  /// Opens the queue if need be. Throws Error, and tries again at the next call: before the first unlock, for one,
  /// the folder cannot be read.
  Queue& queue();

  /// As in OutboxBackground.h.
  bool handleEvents(NSString* identifier, dispatch_block_t handler) noexcept;

 private:
  void open();

  std::mutex mutex_;
  StayAwake awake_;
  std::unique_ptr<Queue> queue_;
  SessionTransport* transport_ = nullptr;  ///< The queue owns it.
  bool stoppingV9_ = false;
};

}  // namespace outbox::ios
