#include "queue/engine.h"

namespace outbox {

Engine::Engine(Environment& environment, const Options& options, std::unique_ptr<Transport> transport)
    : transport_(std::move(transport)), context_(environment, options, transport_->capabilities()) {
  context_.turn.now = environment.now();
  facts_.emplace_back([this] {
    recovery_.begin();
    origins_.forgetUnawaited();
  });
  if (!options.importV9From.empty()) {
    importV9(options.importV9From, false)
        .then([](const ImportReport&) {},
              [this](const Error& error) {
                context_.inbox.fact([this, message = std::string(error.what())] { context_.warn("error", message); });
              });
  }
  if (options.start) beginRun({}, std::nullopt);
  transport_->open(*this);
}

Engine::~Engine() {
  closeTransport();
  context_.inbox.shut();
}

std::unique_ptr<Queue> Engine::makeQueue() { return std::unique_ptr<Queue>(new Queue(*this)); }

void Engine::progressed(const std::string& key, std::int64_t bytesSent) {
  context_.inbox.fact([this, key, bytesSent] { settler_.progressed(key, bytesSent); });
}

void Engine::finished(const std::string& key, Outcome outcome) {
  context_.inbox.fact([this, key, outcome = std::move(outcome)] { settler_.finished(key, outcome); });
}

void Engine::listed(std::vector<HeldTask> tasks) {
  context_.inbox.fact([this, tasks = std::move(tasks)] { recovery_.match(tasks); });
}

std::optional<Time> Engine::step() noexcept {
  if (closed_) return std::nullopt;
  context_.turn.now = context_.environment.now();
  collectMail();
  const bool lastTurn = !transportOpen_;

  // A group shares its fate, so after a failure the turn is tried again with less: first without the
  // enqueues, which need the most room, and then with only the other calls, which may make some.
  auto error = tryTurn(true);
  if (error) {
    commands_.reject(*error, true);
    error = tryTurn(true);
  }
  handoff_.cancelUndone();
  const bool usesCallsReserve = error && !commands_.empty() && tryTurn(false);
  if (usesCallsReserve) {
    context_.store.releaseCallsReserve();
    if (tryTurn(false)) commands_.reject(*error, false);
  }
  if (error) {
    whileFailing(*error);
  } else {
    upkeep_.recovered();
    upkeep_.scrubIfDue(!flights_.empty(), lastTurn);
  }
  context_.announcer.release();
  if (usesCallsReserve) context_.store.retakeCallsReserve();

  if (closing_) advanceClose();
  keepEarlier(wakeAt_, upkeep_.wakeAt(!flights_.empty()));
  keepEarlier(wakeAt_, runs_.wakeAt(context_.turn.now));
  if (commands_.fresh()) wakeAt_ = context_.turn.now;
  return wakeAt_;
}

void Engine::collectMail() {
  Inbox::Mail mail = context_.inbox.take();
  for (Command& command : mail.commands) commands_.add(std::move(command));
  for (Action& fact : mail.facts) facts_.push_back(std::move(fact));
  for (const Action& signal : mail.signals) callHost(signal);
}

std::optional<StoreError> Engine::tryTurn(bool whole) {
  Turn& turn = context_.turn;
  // A system that outlives the process must never hold a task whose key a power cut could undo.
  turn.durable = !whole || closing_ || flushWanted_ || context_.capabilities.outlivesProcess || commands_.needFlush() ||
                 upkeep_.flushDue(!facts_.empty(), !flights_.empty());
  turn.sparing = !whole;
  turn.again = false;
  turn.wantsFlush = false;
  wakeAt_.reset();
  try {
    context_.store.begin(turn.durable);
    if (whole) {
      for (const Action& fact : facts_) fact();
    }
    commands_.run([&](const Command& command, const Error& error) {
      context_.announcer.reply([reject = command.reject, error] { reject(error); });
    });
    if (whole) {
      moveRequests();
      forecast();
    } else {
      dispatcher_.dispatch(false);
    }
    context_.store.commit();
  } catch (const std::exception& failure) {
    context_.store.rollBack();
    for (; !turn.onRollback.empty(); turn.onRollback.pop_back()) turn.onRollback.back()();
    turn.afterCommit.clear();
    context_.announcer.rolledBack();
    ready_.invalidate();
    ledger_.takeWantingTasks();
    wakeAt_.reset();
    const auto* ofStore = dynamic_cast<const StoreError*>(&failure);
    return ofStore != nullptr ? *ofStore : StoreError(failure.what());
  }
  if (whole) facts_.clear();
  afterCommit();
  return std::nullopt;
}

void Engine::moveRequests() {
  const Time now = context_.turn.now;
  recovery_.advance();
  if (upkeep_.failing()) dispatcher_.reviewAll();
  const bool noneExpired =
      recovery_.matched() && dispatcher_.expire([this](const Record& record) { return recovery_.mayExpire(record); });
  if (runs_.overdue(now)) haltTransfers();
  dispatcher_.dispatch(runs_.sending(now) && noneExpired);
  handoff_.askForWantedList();
}

/// Works out what the queue will do next, and answers those who wait for it to have nothing to do.
void Engine::forecast() {
  Turn& turn = context_.turn;
  const bool sending = runs_.sending(turn.now);
  auto [outlook, wakeAt] = dispatcher_.forecast(sending && recovery_.matched());
  const bool drained = !sending && (flights_.empty() || context_.capabilities.outlivesProcess);
  const bool idle = outlook.idle() && commands_.allRan() && recovery_.done() && !turn.again;
  const bool runEnds = runs_.active() && (drained || (runs_.endsWhenIdle() && idle));
  if (runEnds) {
    context_.announcer.reply(runs_.farewell(turn.now));
    turn.afterCommit.emplace_back([this] { runs_.end(); });
  }

  outlook.sending = sending && !runEnds;
  if (outlook != outlook_) {
    context_.announcer.event(&Listener::onOutlook, outlook);
    turn.afterCommit.emplace_back([this, current = outlook] { outlook_ = current; });
  }
  wakeAt_ = turn.again ? turn.now : wakeAt;
  keepEarlier(wakeAt_, recovery_.wakeAt());
  if (recovery_.done()) keepEarlier(wakeAt_, context_.store.requests.nextDeadline());
}

void Engine::afterCommit() {
  Turn& turn = context_.turn;
  turn.onRollback.clear();
  flushWanted_ = turn.wantsFlush;
  upkeep_.committed(turn.durable);
  if (turn.durable) context_.board.flushed();
  for (const Action& action : std::exchange(turn.afterCommit, {})) {
    try {
      action();
    } catch (const std::exception& error) {
      context_.inbox.fact([this, message = std::string(error.what())] { context_.warn("warn", message); });
    }
  }
  if (facts_.empty() && recovery_.done() && !turn.again && !handoff_.preparing() && !context_.inbox.hasFacts()) {
    for (const Answer<>& answer : std::exchange(awaitingCatchUp_, {})) context_.announcer.reply(answer, Done());
  }
  context_.announcer.committed(turn.durable);
  commands_.committed();
}

/// Outcomes wait in memory until the store works again. A run still ends on time.
void Engine::whileFailing(const StoreError& error) {
  if (error.damaged()) runs_.refuse(error, context_.turn.now);
  upkeep_.failed(error);
  for (const Answer<>& answer : std::exchange(awaitingCatchUp_, {})) answer.reject(error);
  if (!runs_.overdue(context_.turn.now)) return;
  if (!context_.capabilities.outlivesProcess) {
    for (const Flight& flight : flights_.all()) transport_->cancel(flight.key.str());
    facts_.emplace_back([this] { haltTransfers(); });
  }
  const Action farewell = runs_.farewell(context_.turn.now);
  runs_.end();
  farewell();
}

void Engine::beginRun(const RunOptions& options, std::optional<Answer<RunEnd>> answer) {
  if (closing_) return;
  if (!runs_.sending(context_.turn.now)) {
    facts_.emplace_back([this] {
      origins_.probeAllNow();
      dispatcher_.reviewAll();
    });
  }
  runs_.begin(options, std::move(answer), context_.turn.now);
}

void Engine::haltTransfers() {
  if (context_.capabilities.outlivesProcess) return;
  for (const std::int64_t seq : flights_.seqs()) ledger_.halt(seq);
}

void Engine::close() {
  context_.inbox.closing = true;
  context_.inbox.signal([this] {
    closing_ = true;
    runs_.stop({}, std::nullopt, context_.turn.now);
  });
}

/// The calls already made come first. Then the transport closes, and one more turn takes in its last outcomes.
void Engine::advanceClose() {
  if (commands_.fresh() || context_.inbox.offloading()) return;
  if (transportOpen_) {
    closeTransport();
    wakeAt_ = context_.turn.now;
    return;
  }
  closed_ = true;
  context_.inbox.shut();
  commands_ = {};
  awaitingCatchUp_.clear();
  delivery_.dropWaiters();
  context_.announcer.dropHeld();
}

void Engine::closeTransport() {
  if (std::exchange(transportOpen_, false)) transport_->close();
}

}  // namespace outbox
