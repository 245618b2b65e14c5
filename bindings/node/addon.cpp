// The Node-API addon: a queue on the libcurl transport, behind the protocol of core/protocol/session.h.
// js/node-addon.ts describes what it exports.

#define NAPI_VERSION 8
#include <node_api.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "codec/field.h"
#include "outbox/command_socket.h"
#include "outbox/curl_transport.h"
#include "protocol/mailbox.h"
#include "protocol/session.h"

namespace outbox::node {
namespace {

void check(napi_status status) {
  if (status != napi_ok) throw Error(ErrorCode::Invalid, "Node-API failed with status " + std::to_string(status));
}

std::string readString(napi_env env, napi_value value) {
  std::size_t size = 0;
  check(napi_get_value_string_utf8(env, value, nullptr, 0, &size));
  std::string text(size, '\0');
  check(napi_get_value_string_utf8(env, value, text.data(), size + 1, nullptr));
  return text;
}

napi_value makeString(napi_env env, std::string_view text) {
  napi_value value = nullptr;
  check(napi_create_string_utf8(env, text.data(), text.size(), &value));
  return value;
}

/// Turns what `work` throws into a JavaScript error with a `code`.
template <class Work>
napi_value guarded(napi_env env, const Work& work) noexcept {
  try {
    return work();
  } catch (const Error& error) {
    napi_throw_error(env, std::string(name(error.code())).c_str(), error.what());
  } catch (const std::exception& error) {
    napi_throw_error(env, "E_STORAGE", error.what());
  }
  return nullptr;
}

/// The members are destroyed in the order that they need: the session first and the queue last.
struct OpenQueue {
  OpenQueue(const Options& options, CurlOptions curl, protocol::Session::Sink sink)
      : queue(openQueue(options, [&] { return curlTransport(curl); })),
        socket(*queue, options.directory),
        session(*queue, std::move(sink)) {}

  std::unique_ptr<Queue> queue;
  CommandSocket socket;
  protocol::Session session;
};

/// One open(). It is shared by its JavaScript functions and by the thread-safe function that wakes JavaScript.
/// Only the mailbox and that function are used off the JavaScript thread.
class Connection {
 public:
  using Shared = std::shared_ptr<Connection>;

  static Shared open(napi_env env, const std::string& json, napi_value onMessages) {
    const Json parsed = Json::parse(json);
    const Field fields(parsed);
    fields.allowOnly({"directory", "concurrency", "caFile"});
    Options options{.directory = fields["directory"].as<std::string>()};
    fields["concurrency"].into(options.concurrency);
    CurlOptions curl;
    fields["caFile"].into(curl.caFile);

    auto self = std::make_shared<Connection>();
    self->queue_.emplace(options, std::move(curl), [connection = self.get()](const std::string& message) {
      if (connection->mailbox_.put(message)) {
        napi_call_threadsafe_function(connection->wake_, nullptr, napi_tsfn_nonblocking);
      }
    });
    // The session sends nothing before its first command, so `wake_` is set in time.
    auto owner = std::make_unique<Shared>(self);
    check(napi_create_threadsafe_function(env, onMessages, nullptr, makeString(env, "Outbox"), 0, 1, owner.get(),
                                          finalize, self.get(), deliver, &self->wake_));
    (void)owner.release();  // NOLINT(bugprone-unused-return-value): finalize deletes it.
    self->keepAlive(env, false);
    return self;
  }

  protocol::Session& session() {
    if (!queue_) throw Error(ErrorCode::Closed, "the client is closed");
    return queue_->session;
  }

  void keepAlive(napi_env env, bool wanted) {
    if (queue_) check(wanted ? napi_ref_threadsafe_function(env, wake_) : napi_unref_threadsafe_function(env, wake_));
  }

  void close() {
    if (!queue_) return;
    queue_.reset();
    napi_release_threadsafe_function(wake_, napi_tsfn_abort);
  }

 private:
  static void deliver(napi_env env, napi_value onMessages, void* context, void* /*data*/) {
    if (env == nullptr) return;  // Node is throwing away the calls that are left.
    guarded(env, [&] {
      napi_value messages = makeString(env, static_cast<Connection*>(context)->mailbox_.take());
      // It fails when a worker is being terminated, and then there is nobody to tell.
      napi_call_function(env, onMessages, onMessages, 1, &messages, nullptr);
      return nullptr;
    });
  }

  /// After close(), or when a worker ends with the queue open. Node frees `wake_` next.
  static void finalize(napi_env /*env*/, void* owner, void* /*context*/) {
    const std::unique_ptr<Shared> self(static_cast<Shared*>(owner));
    (*self)->queue_.reset();
  }

  protocol::Mailbox mailbox_;
  napi_threadsafe_function wake_ = nullptr;
  std::optional<OpenQueue> queue_;
};

struct Call {
  napi_env env = nullptr;
  std::array<napi_value, 2> arguments{};
  void* data = nullptr;

  [[nodiscard]] std::string text(std::size_t index) const { return readString(env, arguments.at(index)); }
  [[nodiscard]] Connection& connection() const { return **static_cast<Connection::Shared*>(data); }
};

/// Sets `object[name]` to a function that runs `Body`, and that keeps `connection` for as long as it lives.
template <napi_value (*Body)(const Call&)>
void addFunction(napi_env env, napi_value object, const char* name, const Connection::Shared& connection = {}) {
  const napi_callback callback = [](napi_env current, napi_callback_info info) {
    return guarded(current, [&] {
      Call call{.env = current};
      std::size_t count = call.arguments.size();
      check(napi_get_cb_info(current, info, &count, call.arguments.data(), nullptr, &call.data));
      return Body(call);
    });
  };
  const auto forget = [](napi_env, void* data, void*) { delete static_cast<Connection::Shared*>(data); };
  auto data = std::make_unique<Connection::Shared>(connection);
  napi_value function = nullptr;
  check(napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, data.get(), &function));
  check(napi_add_finalizer(env, function, data.get(), forget, nullptr, nullptr));
  (void)data.release();  // NOLINT(bugprone-unused-return-value): the finalizer deletes it.
  check(napi_set_named_property(env, object, name, function));
}

napi_value send(const Call& call) {
  call.connection().session().handle(call.text(0), call.text(1));
  return nullptr;
}

napi_value rows(const Call& call) { return makeString(call.env, call.connection().session().rows(call.text(0))); }

napi_value keepAlive(const Call& call) {
  bool wanted = false;
  check(napi_get_value_bool(call.env, call.arguments[0], &wanted));
  call.connection().keepAlive(call.env, wanted);
  return nullptr;
}

napi_value close(const Call& call) {
  call.connection().close();
  return nullptr;
}

napi_value open(const Call& call) {
  const auto connection = Connection::open(call.env, call.text(0), call.arguments[1]);
  napi_value object = nullptr;
  check(napi_create_object(call.env, &object));
  addFunction<send>(call.env, object, "send", connection);
  addFunction<rows>(call.env, object, "rows", connection);
  addFunction<keepAlive>(call.env, object, "keepAlive", connection);
  addFunction<close>(call.env, object, "close", connection);
  return object;
}

}  // namespace
}  // namespace outbox::node

NAPI_MODULE_INIT() {
  return outbox::node::guarded(env, [&] {
    outbox::node::addFunction<outbox::node::open>(env, exports, "open");
    return exports;
  });
}
