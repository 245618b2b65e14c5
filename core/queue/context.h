#pragma once

#include <memory>

#include "os/environment.h"
#include "queue/announcer.h"
#include "queue/board.h"
#include "queue/inbox.h"
#include "queue/turn.h"
#include "store/body_files.h"
#include "store/store.h"

namespace outbox {

/// What the parts of the engine share. Only `inbox`, `board` and Announcer::listen are for other threads.
class Context {
 public:
  Context(Environment& from, const Options& options, Capabilities ofTransport);

  [[nodiscard]] const Conditions& conditions() const { return *conditions_; }
  /// For this turn: a rollback undoes the change. The caller writes it to the store.
  Conditions& editConditions();

  /// Stores a diagnostic and tells the listeners.
  void warn(const char* level, const std::string& message);

  Environment& environment;
  const Capabilities capabilities;
  const int concurrency;
  Folder folder;
  Store store;
  BodyFiles files;
  Board board;
  Announcer announcer;
  Inbox inbox;
  Turn turn;
  bool foreground;

 private:
  std::shared_ptr<Conditions> conditions_;
  bool editing_ = false;
};

}  // namespace outbox
