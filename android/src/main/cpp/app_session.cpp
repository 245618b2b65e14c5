#include "app/app_session.h"

#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "app_queue.h"
#include "codec/field.h"

namespace outbox {
namespace {

/// A session's sink, which both the queue and a tap write to.
struct Outlet {
  std::mutex mutex;
  protocol::Session::Sink sink;

  void send(std::string message) {
    const std::scoped_lock lock(mutex);
    sink(std::move(message));
  }
};

/// A tap that starts the app comes long before JavaScript does, so it is kept until then.
class Taps {
 public:
  static Taps& instance() {
    static auto& taps = *new Taps;
    return taps;
  }

  void announce() {
    const std::scoped_lock lock(mutex_);
    waiting_ = outlets_.empty();
    for (Outlet* outlet : outlets_) outlet->send(kEvent);
  }
  void join(Outlet& outlet) {
    const std::scoped_lock lock(mutex_);
    outlets_.insert(&outlet);
    if (std::exchange(waiting_, false)) outlet.send(kEvent);
  }
  void leave(Outlet& outlet) {
    const std::scoped_lock lock(mutex_);
    outlets_.erase(&outlet);
  }

 private:
  static constexpr const char* kEvent = R"({"event":"notification","value":null})";

  std::mutex mutex_;
  std::set<Outlet*> outlets_;
  bool waiting_ = false;
};

/// Closes an object that has its other members, with the cause as its `error`.
std::string withError(JsonWriter json, const std::exception& cause) {
  const auto* error = dynamic_cast<const Error*>(&cause);
  json.key("error").open('{').field("code", name(error != nullptr ? error->code() : ErrorCode::Storage));
  return json.field("message", std::string_view(cause.what())).close('}').close('}').take();
}

class AndroidSession final : public AppSession {
 public:
  explicit AndroidSession(protocol::Session::Sink sink) : outlet_{{}, std::move(sink)} {}
  ~AndroidSession() override { Taps::instance().leave(outlet_); }

  void handle(std::string_view command, std::string_view payload) noexcept override {
    try {
      Taps::instance().join(outlet_);
      session().handle(command, payload);
    } catch (const std::exception& cause) {
      refuseCall(command, cause);
    }
  }

  std::string rows(std::string_view filter) override {
    try {
      return session().rows(filter);
    } catch (const std::exception& cause) {
      return withError(JsonWriter().open('{'), cause);
    }
  }

  void configurePlatform(std::string_view json) noexcept override {
    try {
      auto options = jobs::NoticeOptions::parse(json);
      const auto queue = shell::AppQueue::get();
      queue->host.saveOptions(json);
      queue->supervisor.setNoticeOptions(std::move(options));
    } catch (const std::exception& cause) {
      shell::KotlinHost::warn(cause.what());
    }
  }

 private:
  /// A queue that could not be opened, as on a full disk, is tried again at each call.
  protocol::Session& session() {
    if (session_) return *session_;
    queue_ = shell::AppQueue::get();
    return session_.emplace(queue_->supervisor.queue(),
                            [this](std::string message) { outlet_.send(std::move(message)); });
  }

  void refuseCall(std::string_view command, const std::exception& cause) noexcept {
    try {
      const Json json = Json::parse(command);
      const auto call = Field(json)["call"].optional<std::int64_t>().value_or(0);
      outlet_.send(withError(JsonWriter().open('{').field("call", call), cause));
    } catch (const std::exception& failure) {
      shell::KotlinHost::warn(failure.what());
    }
  }

  Outlet outlet_;
  std::shared_ptr<shell::AppQueue> queue_;
  std::optional<protocol::Session> session_;
};

}  // namespace

void shell::announceTap() { Taps::instance().announce(); }

std::unique_ptr<AppSession> openAppSession(protocol::Session::Sink sink) {
  return std::make_unique<AndroidSession>(std::move(sink));
}

}  // namespace outbox
