#pragma once

#include <OutboxSpecJSI.h>

#include <memory>
#include <string>

// Declared, not included: the app's autolinking code includes this header without the core's include paths.
namespace outbox {
class AppSession;
}

namespace facebook::react {

/// The TurboModule of js/specs/NativeOutbox.ts, for Android and iOS. It lives as long as one JavaScript runtime;
/// the queue behind it belongs to the process.
class OutboxModule : public NativeOutboxCxxSpec<OutboxModule> {
 public:
  explicit OutboxModule(std::shared_ptr<CallInvoker> jsInvoker);
  ~OutboxModule() override;

  void connect(jsi::Runtime& runtime, jsi::Function onMessages);
  void send(jsi::Runtime& runtime, const std::string& command, const std::string& payload);
  std::string rows(jsi::Runtime& runtime, const std::string& filter);
  void configurePlatform(jsi::Runtime& runtime, const std::string& options);

 private:
  outbox::AppSession& session(jsi::Runtime& runtime);

  std::unique_ptr<outbox::AppSession> session_;
};

}  // namespace facebook::react
