#include "outbox/queue.h"

#include <type_traits>

#include "queue/engine_thread.h"
#include "rules/validation.h"
#include "store/salvage.h"
#include "text/headers.h"
#include "text/refusal.h"
#include "text/url.h"

namespace outbox {
namespace {

using Order = Command::Order;

/// One call of the API: it checks on the caller's thread, and leaves the rest to a turn.
template <class T = Done>
class Call {
 public:
  explicit Call(Context& context) : context_(context), promise_(context.environment.engineThread), answer_(promise_) {}

  /// `prepare` may throw a refusal, and posts the work.
  template <class Prepare>
  Reply<T> checked(const Prepare& prepare) {
    try {
      prepare();
    } catch (const Error& error) {
      answer_.reject(error);
    }
    return promise_.reply();
  }

  /// `run` gives the answer itself, and says whether it is finished.
  Reply<T> post(Command command, std::function<bool(const Answer<T>&)> run) {
    command.run = [answer = answer_, run = std::move(run)] { return run(answer); };
    command.reject = [answer = answer_](const Error& error) { answer.reject(error); };
    context_.inbox.command(std::move(command));
    return promise_.reply();
  }

  /// What `work` returns is the answer.
  template <class Work>
  Reply<T> inTurn(Command command, Work work) {
    return post(std::move(command), [&announcer = context_.announcer, work = std::move(work)](const Answer<T>& answer) {
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        announcer.reply(answer, Done());
      } else {
        announcer.reply(answer, work());
      }
      return true;
    });
  }

  /// For what must work even while the store does not.
  Reply<T> signal(std::function<void(const Answer<T>&)> action) {
    context_.inbox.signal([answer = answer_, action = std::move(action)] { action(answer); });
    return promise_.reply();
  }

 private:
  Context& context_;
  Promise<T> promise_;
  Answer<T> answer_;
};

Command about(const std::string& id) { return {.order = Order::ByIdAndLane, .id = id}; }
Command afterAll() { return {.order = Order::AfterAll}; }
Command unflushed() { return {.durable = false}; }

}  // namespace

Queue::Queue(Options options, std::unique_ptr<Transport> transport)
    : thread_(std::make_unique<EngineThread>(std::move(options), std::move(transport))), engine_(thread_->engine()) {}

Queue::Queue(Engine& engine) : engine_(engine) {}

Queue::~Queue() = default;

Reply<std::string> Queue::enqueue(Request request, const Defaults& defaults) {
  Context& context = engine_.context_;
  Call<std::string> call(context);
  return call.checked([&] {
    const bool namesMethod = request.method.has_value();
    const auto submission = std::make_shared<Submission>(
        checkedRequest(std::move(request), defaults, context.environment.now(), context.files.opensContent()),
        context.files);
    submission->namesMethod = namesMethod;
    const Command command{
        .order = Order::ByIdAndLane, .id = submission->id, .lane = submission->content.request.lane, .isEnqueue = true};
    (void)call.post(command, [&engine = engine_, submission](const Answer<std::string>& answer) {
      auto id = engine.intake_.enqueue(submission);
      if (id) engine.context_.announcer.reply(answer, *id);
      return id.has_value();
    });
  });
}

Reply<> Queue::cancel(std::string id, CancelOptions options) {
  Command command = about(id);
  return Call(engine_.context_).inTurn(std::move(command), [&engine = engine_, id = std::move(id), options] {
    engine.controls_.cancel(id, options);
  });
}

Reply<std::int64_t> Queue::cancelAll(Keys keys, CancelOptions options) {
  return Call<std::int64_t>(engine_.context_).inTurn(afterAll(), [&engine = engine_, keys = std::move(keys), options] {
    return engine.controls_.cancelAll(keys, options);
  });
}

Reply<> Queue::retry(std::string id) {
  Command command = about(id);
  return Call(engine_.context_).inTurn(std::move(command), [&engine = engine_, id = std::move(id)] {
    engine.controls_.retry(id);
  });
}

Reply<std::int64_t> Queue::retryAll(Keys keys) {
  return Call<std::int64_t>(engine_.context_).inTurn(afterAll(), [&engine = engine_, keys = std::move(keys)] {
    return engine.controls_.retryAll(keys);
  });
}

Reply<> Queue::clear(Keys keys) {
  return Call(engine_.context_).post(afterAll(), [&engine = engine_, keys = std::move(keys)](const Answer<>& answer) {
    engine.controls_.clear(keys);
    engine.context_.announcer.reply([&context = engine.context_, answer, all = !keys] {
      try {
        if (all) eraseRescued(context.folder);
        context.store.scrub();
        answer.resolve({});
      } catch (const Error& error) {
        answer.reject(error);
      }
    });
    return true;
  });
}

Reply<Pauses> Queue::pause(Keys keys) {
  return Call<Pauses>(engine_.context_).inTurn({}, [&engine = engine_, keys = std::move(keys)] {
    return engine.controls_.setPaused(keys, true);
  });
}

Reply<Pauses> Queue::resume(Keys keys) {
  return Call<Pauses>(engine_.context_).inTurn({}, [&engine = engine_, keys = std::move(keys)] {
    return engine.controls_.setPaused(keys, false);
  });
}

Reply<std::int64_t> Queue::updateHeaders(Headers patch, HeaderScope scope) {
  Call<std::int64_t> call(engine_.context_);
  return call.checked([&] {
    patch = checkedHeaders(patch, "headers");
    if (scope.origin) scope.origin = Url::parse(*scope.origin, "origin").origin;
    (void)call.inTurn(afterAll(),
                      [&engine = engine_, patch, scope] { return engine.credentials_.updateHeaders(patch, scope); });
  });
}

Reply<std::vector<std::string>> Queue::origins(Keys keys) {
  return Call<std::vector<std::string>>(engine_.context_)
      .inTurn(unflushed(), [&engine = engine_, keys = std::move(keys)] { return engine.credentials_.origins(keys); });
}

Reply<> Queue::updateUrls(std::string id, UrlUpdate update) {
  Call call(engine_.context_);
  return call.checked([&] {
    (void)call.inTurn(about(id), [&engine = engine_, id, urls = checkedUrlUpdate(std::move(update))] {
      engine.credentials_.updateUrls(id, urls);
    });
  });
}

Reply<> Queue::setWifiOnly(bool wifiOnly) {
  return Call(engine_.context_).inTurn({}, [&engine = engine_, wifiOnly] { engine.controls_.setWifiOnly(wifiOnly); });
}

std::vector<Row> Queue::rows(const RowFilter& filter) const {
  std::vector<Row> found;
  eachRow(filter, [&](Row row) { found.push_back(std::move(row)); });
  return found;
}

void Queue::eachRow(const RowFilter& filter, const std::function<void(Row)>& visit) const {
  if (filter.limit.value_or(0) < 0) refuse("limit", "must not be negative");
  engine_.context_.board.eachRow(filter, engine_.context_.environment.now(), visit);
}

Reply<std::vector<Result>> Queue::results(ResultFilter filter) {
  Call<std::vector<Result>> call(engine_.context_);
  return call.checked([&] {
    if (filter.limit < 0) refuse("limit", "must not be negative");
    (void)call.inTurn(unflushed(), [&context = engine_.context_, filter] {
      return context.store.journal.read(filter, !context.turn.sparing);
    });
  });
}

Reply<Result> Queue::wait(std::string id) {
  Command command = about(id);
  command.durable = false;
  return Call<Result>(engine_.context_)
      .post(std::move(command), [&engine = engine_, id = std::move(id)](const Answer<Result>& answer) {
        engine.delivery_.wait(id, answer);
        return true;
      });
}

Reply<> Queue::acknowledge(std::vector<std::string> eventIds) {
  return Call(engine_.context_).inTurn({}, [&engine = engine_, eventIds = std::move(eventIds)] {
    engine.delivery_.acknowledge(eventIds);
  });
}

Reply<ImportReport> Engine::importV9(const std::string& directory, bool required) {
  Call<ImportReport> call(context_);
  return call.checked([&] {
    (void)call.post(afterAll(),
                    [this, path = toPath(directory, "directory"), required](const Answer<ImportReport>& answer) {
                      import_.run(path, required, answer);
                      return true;
                    });
  });
}

Reply<ImportReport> Queue::importV9(const std::string& directory) { return engine_.importV9(directory, true); }

Subscription Queue::listen(Listener listener) { return engine_.context_.announcer.listen(std::move(listener)); }

Reply<std::vector<Diagnostic>> Queue::takeDiagnostics() {
  return Call<std::vector<Diagnostic>>(engine_.context_).inTurn({}, [&settings = engine_.context_.store.settings] {
    return settings.takeDiagnostics();
  });
}

Reply<RunEnd> Queue::run(RunOptions options) {
  return Call<RunEnd>(engine_.context_).signal([&engine = engine_, options](const Answer<RunEnd>& answer) {
    engine.beginRun(options, answer);
  });
}

Reply<> Queue::stop(Duration grace) {
  return Call(engine_.context_).signal([&engine = engine_, grace](const Answer<>& answer) {
    engine.runs_.stop(grace, answer, engine.context_.turn.now);
  });
}

void Queue::setNetwork(Network network) {
  engine_.context_.inbox.fact([&engine = engine_, network] { engine.controls_.setNetwork(network); });
}

void Queue::setForeground(bool foreground) {
  engine_.context_.inbox.fact([&engine = engine_, foreground] { engine.recovery_.setForeground(foreground); });
}

Reply<Outlook> Queue::outlook() {
  return Call<Outlook>(engine_.context_).post(unflushed(), [&engine = engine_](const Answer<Outlook>& answer) {
    engine.context_.announcer.reply([&engine, answer] { answer.resolve(engine.outlook_); });
    return true;
  });
}

Reply<> Queue::caughtUp() {
  return Call(engine_.context_).signal([&engine = engine_](const Answer<>& answer) {
    engine.awaitingCatchUp_.push_back(answer);
    engine.handoff_.wantList();
  });
}

}  // namespace outbox
