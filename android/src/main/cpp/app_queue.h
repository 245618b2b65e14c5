#pragma once

#include <memory>

#include "kotlin_host.h"

namespace outbox::shell {

/// The process's one queue.
struct AppQueue {
  /// Opens it if need be. Throws the cause if that fails; the next call tries again.
  static std::shared_ptr<AppQueue> get();
  /// Once, while the library loads.
  static void bind(const java::Scope& scope);

  KotlinHost host;
  jobs::Supervisor supervisor{host, host.start(), host.options(), host.transport()};
};

/// Tells JavaScript of a tap on the notification: now, or at its first call.
void announceTap();

}  // namespace outbox::shell
