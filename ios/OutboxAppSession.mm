#import "OutboxHost.h"
#include "app/app_session.h"
#include "codec/json.h"
#include "text/text.h"

namespace outbox {
namespace {

/// The protocol's refusal, for a queue that could not be opened.
std::string refusalOf(const std::exception& cause, std::optional<std::int64_t> call) {
  const auto* error = dynamic_cast<const Error*>(&cause);
  JsonWriter json;
  json.open('{').field("call", call).key("error").open('{');
  json.field("code", name(error != nullptr ? error->code() : ErrorCode::Storage));
  return json.field("message", std::string_view(cause.what())).close('}').close('}').take();
}

class IosAppSession final : public AppSession {
 public:
  explicit IosAppSession(protocol::Session::Sink sink) : sink_(std::move(sink)) {}

  void handle(std::string_view command, std::string_view payload) noexcept override {
    try {
      session().handle(command, payload);
    } catch (const std::exception& cause) {
      refuse(command, cause);
    }
  }

  std::string rows(std::string_view filter) override {
    try {
      return session().rows(filter);
    } catch (const std::exception& cause) {
      return refusalOf(cause, std::nullopt);
    }
  }

 private:
  protocol::Session& session() {
    if (session_) return *session_;
    session_ = std::make_unique<protocol::Session>(ios::Host::shared().queue(), sink_);
    // JavaScript that started before the first unlock does not subscribe again, nor look for results again.
    if (!refusedSubscription_.empty()) {
      session_->handle(refusedSubscription_, {});
      sink_(R"({"event":"results","value":null})");
    }
    return *session_;
  }

  void refuse(std::string_view command, const std::exception& cause) noexcept {
    try {
      const Json json = Json::parse(command);
      const Json* call = json.find("call");
      if (const Json* op = json.find("op"); op != nullptr && op->text == "subscribe") refusedSubscription_ = command;
      sink_(refusalOf(cause, call != nullptr ? parseDigits(call->text) : 0));
    } catch (...) {  // NOLINT(bugprone-empty-catch): with no call to answer, or no sink, there is nobody to tell.
    }
  }

  protocol::Session::Sink sink_;
  std::unique_ptr<protocol::Session> session_;
  std::string refusedSubscription_;
};

}  // namespace

std::unique_ptr<AppSession> openAppSession(protocol::Session::Sink sink) {
  return std::make_unique<IosAppSession>(std::move(sink));
}

}  // namespace outbox
