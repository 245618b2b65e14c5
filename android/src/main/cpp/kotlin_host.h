#pragma once

#include <string_view>

#include "java.h"
#include "jobs/supervisor.h"

namespace outbox::shell {

/// A dev.outbox.Host: all that the queue needs from Android.
class KotlinHost final : public jobs::Host {
 public:
  /// Once, while the library loads.
  static void bind(const java::Scope& scope);

  // Up to opened(), these throw java::Thrown.
  KotlinHost();
  ~KotlinHost() override;
  [[nodiscard]] jobs::Start start() const;
  [[nodiscard]] Options options() const;
  [[nodiscard]] std::unique_ptr<Transport> transport() const;

  /// From here on Kotlin reports the network, the app's visibility and the jobs.
  void opened() const;
  /// Keeps the argument of configurePlatform for processes that have no JavaScript.
  void saveOptions(std::string_view json) const;
  static void warn(std::string_view message) noexcept;

  bool schedule(const jobs::Job& job, Duration delay) override;
  void cancel(int id) override;
  void finish(int id, bool again) override;
  Duration uptime() override;
  void tickAt(Duration uptime) override;
  void show(const jobs::Notice& notice) override;
  void hide() override;

 private:
  template <class... Arguments>
  void tell(jmethodID method, Arguments... arguments) const noexcept;

  java::Global host_;
};

}  // namespace outbox::shell
