// Random lives of a queue. Usage: simulator COUNT [FIRST_SEED], or simulator --seed SEED to replay one with its log.
#include <iostream>

#include "faults/sim/world.h"

namespace outbox::sim {
namespace {

using namespace std::chrono_literals;

class Life {
 public:
  Life(std::uint64_t seed, std::ostream* log) : world_(seed % 2 == 1, seed, log) {
    world_.rig.options.concurrency = 1 + below(4);
    // Each life leaves out some kinds of event, so that the others come thick enough to meet.
    for (Event& event : events_) event.weight = event.always || below(4) > 0 ? event.weight : 0;
  }

  /// Gives its digest.
  std::uint64_t run() {
    int total = 0;
    for (const Event& event : events_) total += event.weight;
    for (int left = 40 + below(120); left > 0; --left) {
      if (!world_.up()) whileDead();
      if (!world_.up()) continue;
      auto event = events_.begin();
      for (int roll = below(total); (roll -= event->weight) >= 0;) ++event;
      event->happen();
      if (world_.up() && below(3) > 0) world_.settle();
    }
    world_.calmDown();
    return world_.digest;
  }

 private:
  struct Event {
    int weight;
    std::function<void()> happen;
    bool always = false;
  };

  int below(std::integral auto bound) { return static_cast<int>(world_.random() % static_cast<std::uint64_t>(bound)); }
  template <class List>
  typename List::value_type anyOf(const List& list) {
    return list.at(static_cast<std::size_t>(below(list.size())));
  }
  [[nodiscard]] bool outlives() const { return world_.rig.wire.capabilities.outlivesProcess; }

  void enqueueNew() {
    Order order{.body = -1, .kind = static_cast<Order::Kind>(below(Order::kKinds)), .high = below(5) == 0};
    order.id = "id" + std::to_string(below(6));
    if (below(3) == 0) {
      order.lane = anyOf(std::array{"x", "y"});
      order.id = order.lane + std::to_string(world_.checker.orders.size());
    }
    const Duration lifetime = anyOf(std::array<Duration, 4>{40s, 336h, 336h, 336h});
    order.expiresAt = world_.rig.now + lifetime;
    if (below(2) == 0) order.lifetime = lifetime;
    world_.enqueue(order);
  }

  /// Calls `act` with an earlier order. One in a lane is started again only while it holds its place there.
  void withEarlier(bool starts, const std::function<void(const Order&)>& act) {
    const auto& orders = world_.checker.orders;
    if (orders.empty()) return;
    const Order order =
        orders[orders.size() - 1 - static_cast<std::size_t>(below(std::min<std::size_t>(orders.size(), 8)))];
    if (!starts || order.lane.empty() || world_.holdsItsLane(order.id)) act(order);
  }

  void serveOne() {
    using enum World::Mood;
    const std::vector<Task> due = world_.dueTasks();
    if (due.empty()) return;
    const Task task = anyOf(due);
    world_.serve(task, anyOf(std::array{Willing, Willing, Willing, Willing, Willing, Willing, Willing, Busy, Throttling,
                                        Refusing, Unreachable, LosesAnswer, Redirecting}));
  }

  void deliverOne() {
    if (world_.outcomes.empty()) return;
    const auto index = static_cast<std::size_t>(below(world_.outcomes.size()));
    world_.deliver(index, below(8) == 0);
  }

  void failWithin(int calls, int forGoodOneIn) {
    const int skip = below(calls);
    world_.disk.failAfter(skip, below(forGoodOneIn) == 0);
  }

  void setClock() { world_.setClock(anyOf(std::array<Duration, 4>{-1h, -2s, 5h, 400h})); }

  /// Only work that is larger than the queue's reserves has to be removed in steps, and it is slow to play.
  void fillDisk() {
    const bool large = below(24) == 0;
    world_.fillWithWork(large ? 4'500'000 : below(150'000));
    if (large || below(3) == 0) world_.removeAllWork(static_cast<World::Removal>(below(3)));
  }

  void crash() {
    // From a failing call on, the disk is as a process that died there would leave it.
    if (below(2) == 0) {
      world_.disk.failAfter(below(25), true);
      world_.settle();
    }
    world_.crash(below(2) == 0);
  }

  void cutPowerOnHearing() {
    if (const std::vector<Task> due = world_.dueTasks(); !due.empty()) world_.cutPowerOnHearing(anyOf(due));
  }

  void whileDead() {
    for (int tasks = below(4); outlives() && tasks > 0; --tasks) serveOne();
    if (outlives() && below(6) == 0) world_.stopAllTasks();
    if (below(6) == 0 && !world_.outcomes.empty()) world_.outcomes.pop_back();
    world_.rig.now += anyOf(std::array<Duration, 3>{0s, 5s, 3min});
    if (below(16) == 0) setClock();
    if (below(2) == 0) {
      world_.launchCalmly(Duration(below(9000)));
    } else {
      if (below(4) == 0) failWithin(60, 2);
      if (!world_.launch()) world_.crash(below(2) == 0);
    }
    if (world_.up()) world_.readResults(false);
  }

  World world_;
  std::vector<Event> events_ = {
      {14, [&] { enqueueNew(); }, true},
      {24, [&] { serveOne(), deliverOne(); }, true},
      {8, [&] { world_.answerList(); }, true},
      {8, [&] { world_.advance(anyOf(std::array<Duration, 4>{10ms, 1s, 3s, 40s})); }, true},
      {8, [&] { serveOne(); }},
      {6, [&] { deliverOne(); }},
      {4, [&] { withEarlier(true, [&](const Order& order) { world_.enqueue(order); }); }},
      {3, [&] { withEarlier(true, [&](const Order& order) { world_.retry(order.id); }); }},
      {3, [&] { withEarlier(false, [&](const Order& order) { world_.cancel(order.id); }); }},
      {5, [&] { withEarlier(false, [&](const Order& order) { world_.waitFor(order.id); }); }},
      {2, [&] { withEarlier(false, [&](const Order& order) { world_.renewUrls(order.id); }); }},
      {2,
       [&] {
         withEarlier(false, [&](const Order& order) { world_.callWrongly(order.id, below(World::kInvalidCalls)); });
       }},
      {6, [&] { world_.readResults(below(3) > 0); }},
      {3, [&] { world_.setPaused(below(3) == 0); }},
      {3, [&] { world_.renewToken(); }},
      {1, [&] { world_.clear(); }},
      {1, [&] { ++world_.server.oldestToken; }},
      {1, [&] { world_.server.forgetTusUploads(); }},
      {2, [&] { world_.queue().setNetwork({below(4) > 0, below(2) == 0}), world_.step(); }},
      {2, [&] { world_.queue().setForeground(below(2) == 0), world_.step(); }},
      {1, [&] { (void)world_.queue().setWifiOnly(below(2) == 0), world_.step(); }},
      {4, [&] { world_.step(); }},
      {2, [&] { world_.rig.holdJobs = below(3) == 0; }},
      {1, [&] { setClock(); }},
      {2, [&] { failWithin(40, 3); }},
      {1, [&] { world_.disk.fill(below(20'000)); }},
      {1, [&] { fillDisk(); }},
      {4, [&] { world_.disk.heal(); }, true},
      {1, [&] { world_.close(); }},
      {5, [&] { crash(); }},
      {2, [&] { cutPowerOnHearing(); }},
  };
};

/// Adds the life's digest to `digest`. Every compiler must give the same, so no call here draws twice in its arguments.
bool survives(std::string_view program, std::uint64_t seed, std::ostream* log, std::uint64_t& digest) {
  try {
    digest += Life(seed, log).run();
    return true;
  } catch (const std::exception& failure) {
    std::cout << "seed " << seed << " fails: " << failure.what() << "\n  to replay it: " << program << " --seed "
              << seed << '\n';
    return false;
  }
}

}  // namespace
}  // namespace outbox::sim

int main(int argc, char** argv) try {
  using outbox::sim::survives;
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::uint64_t digest = 0;
  if (words.at(0) == "--seed") return survives(argv[0], std::stoull(words.at(1)), &std::cout, digest) ? 0 : 1;
  const std::uint64_t count = std::stoull(words[0]);
  const std::uint64_t first = words.size() > 1 ? std::stoull(words[1]) : 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    if (!survives(argv[0], seed, nullptr, digest)) return 1;
  }
  std::cout << count << " seeds from " << first << " keep every promise; their digest is " << digest << '\n';
} catch (const std::logic_error&) {
  std::cerr << "Usage: simulator COUNT [FIRST_SEED], or simulator --seed SEED\n";
  return 2;
}
