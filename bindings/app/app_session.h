#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "protocol/session.h"

namespace outbox {

/// One JavaScript runtime's way to the app's queue. The queue belongs to the process: the platform's shell
/// opens it, with or without JavaScript, and it outlives every session.
class AppSession {
 public:
  /// When it returns, the sink is not running and is never called again.
  virtual ~AppSession() = default;

  /// As in protocol::Session. If the queue cannot be opened, each call is refused with the cause.
  virtual void handle(std::string_view command, std::string_view payload) noexcept = 0;
  virtual std::string rows(std::string_view filter) = 0;

  /// Takes the platform's own options from `configure()`, as in `{"android": {...}}`.
  virtual void configurePlatform(std::string_view /*json*/) noexcept {}
};

/// Each platform's shell defines this. The sink also gets the platform's own events, such as
/// `{"event": "notification", "value": null}` for a tap on Android's notification.
__attribute__((visibility("default"))) std::unique_ptr<AppSession> openAppSession(protocol::Session::Sink sink);

}  // namespace outbox
