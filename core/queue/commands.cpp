#include "queue/commands.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

#include "store/sqlite.h"

namespace outbox {
namespace {

/// What the commands that wait keep others from.
class Held {
 public:
  [[nodiscard]] bool blocks(const Command& command) const {
    if (command.order == Command::Order::None) return false;
    if (command.order == Command::Order::AfterAll) return any_;
    return all_ || (command.id && ids_.contains(*command.id)) || (command.lane && lanes_.contains(*command.lane));
  }

  void add(const Command& command) {
    any_ = true;
    all_ = all_ || command.order == Command::Order::AfterAll;
    if (command.id) ids_.insert(*command.id);
    if (command.lane) lanes_.insert(*command.lane);
  }

 private:
  bool any_ = false;
  bool all_ = false;
  std::unordered_set<std::string_view> ids_;
  std::unordered_set<std::string_view> lanes_;
};

}  // namespace

void Commands::add(Command command) {
  pending_.push_back({std::move(command)});
  fresh_ = true;
}

bool Commands::needFlush() const {
  return fresh_ && std::ranges::any_of(pending_, [](const Entry& entry) { return entry.command.durable; });
}

bool Commands::allRan() const { return std::ranges::all_of(pending_, &Entry::ran); }

void Commands::run(const std::function<void(const Command&, const Error&)>& refuse) {
  // Enough to share one flush widely, few enough that transfers are served in between.
  constexpr int kMostPerTurn = 4096;
  if (!fresh_) return;
  Held held;
  int count = 0;
  for (Entry& entry : pending_) {
    entry.ran = false;
    if (count == kMostPerTurn) continue;
    try {
      entry.ran = !held.blocks(entry.command) && entry.command.run();
    } catch (const StoreError&) {
      throw;
    } catch (const Error& error) {
      refuse(entry.command, error);
      entry.ran = true;
    }
    if (entry.ran) {
      ++count;
    } else {
      held.add(entry.command);
    }
  }
  cutShort_ = count == kMostPerTurn;
}

void Commands::committed() {
  if (!fresh_) return;
  pending_.remove_if([](const Entry& entry) { return entry.ran; });
  fresh_ = cutShort_;
}

void Commands::reject(const Error& error, bool onlyEnqueues) {
  pending_.remove_if([&](const Entry& entry) {
    const bool refused = entry.command.isEnqueue || !onlyEnqueues;
    if (refused) entry.command.reject(error);
    return refused;
  });
  fresh_ = true;
}

}  // namespace outbox
