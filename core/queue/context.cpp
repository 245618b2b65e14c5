#include "queue/context.h"

#include "text/refusal.h"
#include "text/text.h"

namespace outbox {
namespace {

int checkedConcurrency(int concurrency) {
  if (concurrency < 1 || concurrency > 256) refuse("concurrency", "must be from 1 to 256");
  return concurrency;
}

}  // namespace

Context::Context(Environment& from, const Options& options, Capabilities ofTransport)
    : environment(from),
      capabilities(ofTransport),
      concurrency(checkedConcurrency(options.concurrency)),
      folder(from.disk, options.directory),
      store(folder, from.now()),
      files(folder, hex(from.random.bits()), options.openContent),
      board(folder),
      inbox(from),
      foreground(options.foreground),
      conditions_(std::make_shared<Conditions>(store.settings.load())) {
  conditions_->network = options.network;
  board.setConditions(conditions_);
}

Conditions& Context::editConditions() {
  // Readers on other threads keep the old object, so the first edit of a turn makes a copy.
  if (!std::exchange(editing_, true)) {
    turn.onRollback.emplace_back([this, before = conditions_] {
      conditions_ = before;
      editing_ = false;
    });
    turn.afterCommit.emplace_back([this] {
      board.setConditions(conditions_);
      editing_ = false;
    });
    conditions_ = std::make_shared<Conditions>(*conditions_);
  }
  return *conditions_;
}

void Context::warn(const char* level, const std::string& message) {
  const Diagnostic diagnostic{turn.now, level, message};
  store.settings.addDiagnostic(diagnostic);
  announcer.event(&Listener::onDiagnostic, diagnostic);
}

}  // namespace outbox
