#import "OutboxHost.h"
#include "app/app_session.h"

namespace outbox {
namespace {

class IosAppSession final : public AppSession {
 public:
  explicit IosAppSession(protocol::Session::Sink sink)
      : session_([]() -> Queue& { return ios::Host::shared().queue(); }, std::move(sink)) {}

  void handle(std::string_view command, std::string_view payload) noexcept override {
    session_.handle(command, payload);
  }
  std::string rows(std::string_view filter) override { return session_.rows(filter); }

 private:
  protocol::Session session_;
};

}  // namespace

std::unique_ptr<AppSession> openAppSession(protocol::Session::Sink sink) {
  return std::make_unique<IosAppSession>(std::move(sink));
}

}  // namespace outbox
