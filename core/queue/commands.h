#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>

#include "outbox/error.h"

namespace outbox {

/// A call on the queue, on its way through a turn.
struct Command {
  /// Which earlier commands it must not overtake while one of them waits for a copy.
  enum class Order { None, ByIdAndLane, AfterAll };

  Order order = Order::None;
  std::optional<std::string> id{};
  std::optional<std::string> lane{};
  bool durable = true;
  bool isEnqueue = false;

  /// False while it waits. It refuses by throwing Error before its first write. If the turn fails, it may
  /// be run again.
  std::function<bool()> run{};
  std::function<void(const Error&)> reject{};
};

/// The commands that are not yet committed, in the order of their calls.
class Commands {
 public:
  void add(Command command);
  /// A command that waited may be able to go on.
  void lookAgain() { fresh_ = true; }

  [[nodiscard]] bool empty() const { return pending_.empty(); }
  [[nodiscard]] bool fresh() const { return fresh_ && !empty(); }
  [[nodiscard]] bool needFlush() const;
  /// In a turn, after run(): none is left waiting.
  [[nodiscard]] bool allRan() const;

  /// Runs what can run. `refuse` tells a command's caller of its refusal.
  void run(const std::function<void(const Command&, const Error&)>& refuse);
  /// The turn committed: forgets what ran.
  void committed();
  /// The turn failed: refuses the enqueues, or all.
  void reject(const Error& error, bool onlyEnqueues);

 private:
  struct Entry {
    Command command;
    bool ran = false;
  };
  std::list<Entry> pending_;
  bool fresh_ = false;
  bool cutShort_ = false;
};

}  // namespace outbox
