#include "app/app_session.h"

#include <mutex>
#include <set>
#include <utility>

#include "app_queue.h"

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

class AndroidSession final : public AppSession {
 public:
  explicit AndroidSession(protocol::Session::Sink sink) : outlet_{{}, std::move(sink)} {}
  ~AndroidSession() override { Taps::instance().leave(outlet_); }

  void handle(std::string_view command, std::string_view payload) noexcept override {
    session_.handle(command, payload);
  }
  std::string rows(std::string_view filter) override { return session_.rows(filter); }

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
  Queue& open() {
    Taps::instance().join(outlet_);
    if (!queue_) queue_ = shell::AppQueue::get();
    return queue_->supervisor.queue();
  }

  Outlet outlet_;
  std::shared_ptr<shell::AppQueue> queue_;
  protocol::Session session_{[this]() -> Queue& { return open(); },
                             [this](std::string message) { outlet_.send(std::move(message)); }};
};

}  // namespace

void shell::announceTap() { Taps::instance().announce(); }

std::unique_ptr<AppSession> openAppSession(protocol::Session::Sink sink) {
  return std::make_unique<AndroidSession>(std::move(sink));
}

}  // namespace outbox
