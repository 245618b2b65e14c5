#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "queue/controls.h"
#include "queue/credentials.h"
#include "queue/delivery.h"
#include "queue/dispatcher.h"
#include "queue/intake.h"
#include "queue/recovery.h"
#include "queue/runs.h"
#include "queue/settler.h"
#include "queue/upkeep.h"
#include "queue/v9_import.h"

namespace outbox {

/// The queue without a thread: its owner calls step() whenever Environment::wake asks for it and whenever
/// the time that the last step gave has come. Each step is one turn.
class Engine final : private TransportEvents {
 public:
  /// Throws as Queue's constructor does.
  Engine(Environment& environment, const Options& options, std::unique_ptr<Transport> transport);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Without close(), this leaves the store as a killed process would. No offloaded job may be running.
  ~Engine() override;

  /// Gives the time of the next step. Unset if nothing depends on time.
  std::optional<Time> step() noexcept;

  /// Any thread. Steps go on until closed().
  void close();
  [[nodiscard]] bool closed() const { return closed_; }
  /// Files are being written, a result is not flushed, or tasks are being repaired.
  [[nodiscard]] bool working() const {
    return context_.inbox.offloading() || context_.announcer.holding() || !recovery_.done();
  }

  /// The public API over this engine, for an owner that steps it.
  std::unique_ptr<Queue> makeQueue();

 private:
  friend class Queue;

  void progressed(const std::string& key, std::int64_t bytesSent) override;
  void finished(const std::string& key, Outcome outcome) override;
  void listed(std::vector<HeldTask> tasks) override;

  Reply<ImportReport> importV9(const std::string& directory, bool required);
  void collectMail();
  /// The error that it failed with. Without `whole`, only commands run.
  std::optional<StoreError> tryTurn(bool whole);
  void moveRequests();
  void forecast();
  void afterCommit();
  void whileFailing(const StoreError& error);
  void beginRun(const RunOptions& options, std::optional<Answer<RunEnd>> answer);
  void haltTransfers();
  void advanceClose();
  void closeTransport();

  std::unique_ptr<Transport> transport_;
  Context context_;
  Flights flights_{context_};
  Handoff handoff_{context_, flights_, *transport_, *this};
  ReadyIndex ready_{context_};
  Ledger ledger_{context_, flights_, handoff_, ready_};
  Origins origins_{context_, ready_};
  Launcher launcher_{context_, flights_, handoff_};
  Dispatcher dispatcher_{context_, flights_, ready_, ledger_, launcher_};
  Settler settler_{context_, flights_, handoff_, ledger_, launcher_, origins_};
  Recovery recovery_{context_, flights_, handoff_, ledger_, dispatcher_};
  Commands commands_;
  Intake intake_{context_, ledger_, origins_, commands_};
  Controls controls_{context_, flights_, ledger_, origins_};
  Credentials credentials_{context_, ledger_};
  Delivery delivery_{context_, ledger_};
  V9Import import_{context_, ledger_};
  Runs runs_;
  Upkeep upkeep_{context_};

  std::vector<Action> facts_;
  std::vector<Answer<>> awaitingCatchUp_;
  Outlook outlook_;
  std::optional<Time> wakeAt_;
  bool flushWanted_ = false;
  bool closing_ = false;
  bool transportOpen_ = true;
  bool closed_ = false;
};

}  // namespace outbox
