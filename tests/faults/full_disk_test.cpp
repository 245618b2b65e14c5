// A disk that fills up at the worst moment.
#include <gtest/gtest.h>

#include "faults/sim/memory_disk.h"
#include "support/rig.h"

namespace outbox::sim {
namespace {

using namespace std::chrono_literals;

/// A closed queue of requests that have not been tried.
class FullDisk : public testing::Test {
 protected:
  static constexpr std::size_t kWaiting = 12;

  FullDisk() {
    rig.options = {.directory = "/queue", .start = false};
    for (std::size_t n = 0; n < kWaiting; ++n) rig.enqueue(R"({"id":")" + std::to_string(n) + "\"}");
    rig.close();
    rig.open();
    rig.advance(1s);
  }

  /// Starts in a turn that has no flush, as a worker's second does.
  void startWithNoRoom() {
    rig.await(rig.queue().setWifiOnly(true));
    disk.fill(0);
    (void)rig.queue().run();
    rig.settle();
  }

  void answerAll(std::size_t bodyBytes) {
    while (!rig.wire.open.empty()) rig.respond(rig.wire.open[0], 200, {}, std::string(bodyBytes, 'x'));
  }

  MemoryDisk disk;
  test::Rig rig{{}, disk};
};

TEST_F(FullDisk, ARequestThatLeftBeforeItsTurnFailedIsNotSentAgain) {
  startWithNoRoom();
  ASSERT_GT(disk.failures, 0);
  answerAll(0);
  EXPECT_EQ(rig.results().size(), kWaiting);
  EXPECT_EQ(rig.wire.made.size(), kWaiting);
}

TEST_F(FullDisk, WithNoReserveNothingLeavesBeforeItsTurnIsStored) {
  rig.close();
  disk.remove("/queue/outbox.reserve");
  disk.fill(64 << 10);
  rig.open();
  startWithNoRoom();
  rig.advance(1h);
  EXPECT_EQ(rig.wire.made.size(), 0);
}

TEST_F(FullDisk, AnEnqueueWorksAfterTheFirstOneFailedTogetherWithAClear) {
  disk.remove("/queue/outbox.reserve");
  disk.remove("/queue/outbox.reserve-calls");
  disk.fill(0);
  (void)rig.queue().clear();
  (void)rig.queue().enqueue(test::Rig::request("{}"));
  rig.settle();
  disk.heal();
  rig.enqueue("{}");
  EXPECT_EQ(rig.queue().rows().size(), kWaiting + 1);
}

TEST_F(FullDisk, AllGoesOnWithinFifteenSecondsOfSpaceReturning) {
  startWithNoRoom();
  answerAll(1 << 20);
  rig.advance(2min);
  const std::size_t sent = rig.wire.made.size();
  ASSERT_LT(sent, kWaiting);
  disk.heal();
  rig.advance(15s);
  EXPECT_GT(rig.wire.made.size(), sent);
  answerAll(0);
  EXPECT_EQ(rig.queue().rows({.states = {State::Completed}}).size(), kWaiting);
  EXPECT_EQ(rig.wire.made.size(), kWaiting);
}

}  // namespace
}  // namespace outbox::sim
