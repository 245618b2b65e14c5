#include "OutboxModule.h"

#include <react/bridging/CallbackWrapper.h>

#include <utility>

#include "../app/app_session.h"
#include "protocol/mailbox.h"

namespace facebook::react {

OutboxModule::OutboxModule(std::shared_ptr<CallInvoker> jsInvoker) : NativeOutboxCxxSpec(std::move(jsInvoker)) {}

OutboxModule::~OutboxModule() = default;

void OutboxModule::connect(jsi::Runtime& runtime, jsi::Function onMessages) {
  // The runtime owns the function and frees it at a reload. AsyncCallback would lock it on the queue's thread,
  // which could then be the one to free it, after the runtime has gone. So only the JavaScript thread locks it.
  auto reader = CallbackWrapper::createWeak(std::move(onMessages), runtime, jsInvoker_);
  auto mailbox = std::make_shared<outbox::protocol::Mailbox>();
  const auto deliver = [reader, mailbox](jsi::Runtime& current) {
    if (const auto alive = reader.lock()) {
      alive->callback().call(current, jsi::String::createFromUtf8(current, mailbox->take()));
    }
  };
  session_.reset();
  session_ = outbox::openAppSession([invoker = jsInvoker_, mailbox, deliver](const std::string& message) {
    if (mailbox->put(message)) invoker->invokeAsync(deliver);
  });
}

void OutboxModule::send(jsi::Runtime& runtime, const std::string& command, const std::string& payload) {
  session(runtime).handle(command, payload);
}

std::string OutboxModule::rows(jsi::Runtime& runtime, const std::string& filter) {
  return session(runtime).rows(filter);
}

void OutboxModule::configurePlatform(jsi::Runtime& runtime, const std::string& options) {
  session(runtime).configurePlatform(options);
}

outbox::AppSession& OutboxModule::session(jsi::Runtime& runtime) {
  if (!session_) throw jsi::JSError(runtime, "Outbox: connect() has not been called");
  return *session_;
}

}  // namespace facebook::react
