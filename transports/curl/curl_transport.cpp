#include "outbox/curl_transport.h"

#include <climits>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>
#include <variant>

#include "os/disk.h"
#include "text/text.h"
#include "text/url.h"
#include "transfer.h"

namespace outbox {
namespace {

class CurlTransport final : public Transport {
 public:
  explicit CurlTransport(CurlOptions options) : options_(std::move(options)) {}
  CurlTransport(const CurlTransport&) = delete;
  CurlTransport& operator=(const CurlTransport&) = delete;
  ~CurlTransport() override { close(); }

  void open(TransportEvents& events) override { events_ = &events; }

  void start(Task task) override {
    // A program that only stores requests never pays for libcurl's start.
    if (!thread_.joinable()) {
      try {
        startThread();
      } catch (const std::exception& exception) {
        events_->finished(task.key, Transfer::outcomeOf(exception));
        return;
      }
    }
    post(std::move(task));
  }

  void cancel(const std::string& key) override {
    if (thread_.joinable()) post(Cancel{key});
  }

  void close() override {
    if (!thread_.joinable()) return;
    post(Close());
    thread_.join();
    multi_.reset();
  }

 private:
  struct Cancel {
    std::string key;
  };
  struct Close {};
  using Order = std::variant<Task, Cancel, Close>;

  void startThread() {
    static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (kStarted == CURLE_OK) multi_.reset(curl_multi_init());
    if (!multi_) throw std::runtime_error("libcurl could not start");
    thread_ = std::thread([this] { loop(); });
  }

  void post(Order order) {
    {
      const std::scoped_lock lock(mutex_);
      orders_.push_back(std::move(order));
      if (!std::exchange(polling_, false)) return;
    }
    curl_multi_wakeup(multi_.get());
  }

  void loop() {
    // A write to a closed connection must not end the host.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    while (takeOrders()) {
      drive();
      pollUnlessOrdered();
    }
    while (!transfers_.empty()) remove(transfers_.begin()->first);
  }

  /// Only an order that comes during this costs its sender a system call.
  void pollUnlessOrdered() {
    {
      const std::scoped_lock lock(mutex_);
      if (!orders_.empty()) return;
      polling_ = true;
    }
    curl_multi_poll(multi_.get(), nullptr, 0, transfers_.empty() ? INT_MAX : static_cast<int>(Transfer::kTick.count()),
                    nullptr);
  }

  /// False after a Close.
  bool takeOrders() {
    std::vector<Order> orders;
    {
      const std::scoped_lock lock(mutex_);
      orders.swap(orders_);
      polling_ = false;
    }
    bool driven = false;
    for (Order& order : orders) {
      if (auto* task = std::get_if<Task>(&order)) {
        add(std::move(*task));
        continue;
      }
      // An answer that has arrived counts, even for a task that is being cancelled.
      if (!std::exchange(driven, true)) drive();
      if (std::holds_alternative<Close>(order)) return false;
      remove(std::get<Cancel>(order).key);
    }
    return true;
  }

  void add(Task task) {
    const std::string key = task.key;
    try {
      auto transfer = std::make_unique<Transfer>(std::move(task), options_, sockets_);
      const CURLMcode code = curl_multi_add_handle(multi_.get(), transfer->handle());
      if (code != CURLM_OK) throw std::runtime_error(curl_multi_strerror(code));
      transfers_[key] = std::move(transfer);
      // A pool that is smaller than the transfers were many closes connections as fast as they are made.
      poolSize_ = std::max(poolSize_, 2 * static_cast<long>(transfers_.size()));
      curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, poolSize_);
    } catch (const std::exception& exception) {
      events_->finished(key, Transfer::outcomeOf(exception));
    }
  }

  void remove(const std::string& key) {
    const auto found = transfers_.find(key);
    if (found == transfers_.end()) return;
    curl_multi_remove_handle(multi_.get(), found->second->handle());
    transfers_.erase(found);
  }

  void finish(Transfer& transfer, CURLcode code) {
    events_->finished(transfer.key(), transfer.outcome(code));
    remove(transfer.key());
  }

  void drive() {
    int count = 0;
    curl_multi_perform(multi_.get(), &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      void* transfer = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
      finish(*static_cast<Transfer*>(transfer), message->data.result);
    }
    const auto now = Transfer::Clock::now();
    for (auto entry = transfers_.begin(); entry != transfers_.end();) {
      Transfer& transfer = *(entry++)->second;
      if (!transfer.tick(now, *events_)) finish(transfer, CURLE_OPERATION_TIMEDOUT);
    }
  }

  CurlOptions options_;
  TransportEvents* events_ = nullptr;
  Sockets sockets_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{nullptr, curl_multi_cleanup};
  std::map<std::string, std::unique_ptr<Transfer>> transfers_;
  long poolSize_ = 32;
  std::mutex mutex_;
  std::vector<Order> orders_;
  bool polling_ = false;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Transport> curlTransport(CurlOptions options) {
  if (!options.caFile.empty()) {
    options.caFile = toPath(options.caFile, "caFile");
    try {
      systemDisk().open(options.caFile);
    } catch (const DiskError& error) {
      throw Error(ErrorCode::FileMissing, "cannot read the CA file " + inQuotes(options.caFile) + ": " + error.cause());
    }
  }
  return std::make_unique<CurlTransport>(std::move(options));
}

}  // namespace outbox
