// Waits and lifetimes when somebody sets the clock.
#include <gmock/gmock.h>

#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using testing::ElementsAre;
using testing::IsEmpty;

/// Each test runs with the clock set under an open queue, and under a closed one.
class ClockIsSet : public testing::TestWithParam<bool>, public Rig {
 protected:
  void set(Duration by) {
    if (GetParam()) kill();
    setClock(by);
    GetParam() ? open() : step();
  }
};

TEST_P(ClockIsSet, FromNineteenSeventyAndNothingExpires) {
  const Duration wrongBy = now.time_since_epoch() - 5s;
  setClock(-wrongBy);
  options.start = false;
  enqueue(R"({"id":"a"})");
  set(wrongBy);
  (void)queue().run();
  settle();
  respond(task(), 200);
  EXPECT_EQ(results().at(0).kind, ResultKind::Completed);
  EXPECT_EQ(results().at(0).at, now - 10ms);
}

TEST_P(ClockIsSet, AheadAndALifetimeStillEndsWhenItsTimeHasPassed) {
  options.start = false;
  enqueue(R"({"id":"a"})");
  advance(days(4));
  set(days(30));
  advance(days(10) - 1ms);
  EXPECT_EQ(row("a").state, State::Queued);
  advance(1ms);
  EXPECT_EQ(row("a").state, State::Error);
}

TEST_P(ClockIsSet, AheadAndAnExplicitDeadlinePasses) {
  await(queue().enqueue({.id = "a", .url = "https://api.test/", .expiresAt = now + days(20)}));
  set(days(30));
  EXPECT_EQ(results().at(0).error.value_or(RequestError()).kind, ErrorKind::Expired);
}

TEST_P(ClockIsSet, BackAndNoWaitIsStretched) {
  enqueue(R"({"id":"a","retry":{"backoff":{"jitter":0}}})");
  report(task(), {.response = Response{503, {{"retry-after", "1"}}, ""}});
  enqueue(R"({"id":"b"})");
  set(-days(1));
  EXPECT_EQ(row("b").nextAttemptAt, now + 1s);
  EXPECT_EQ(await(queue().outlook()).nextAt, now + 1s);
  advance(999ms);
  EXPECT_THAT(wire.open, IsEmpty());
  advance(1ms);
  EXPECT_THAT(openNames(), ElementsAre("a", "b"));
}

INSTANTIATE_TEST_SUITE_P(Clock, ClockIsSet, testing::Bool(),
                         [](const auto& closed) { return closed.param ? "Closed" : "Open"; });

TEST(Clock, ATaskThatTheSystemHoldsIsMadeAnewForTheNewClock) {
  Rig rig({true, true, true, true});
  rig.open();
  rig.wire.events->listed({});
  rig.enqueue(R"({"id":"a"})");
  rig.respond(rig.task(), 503, {{"retry-after", "60"}});
  const Time start = rig.task().startAt.value_or(Time());
  rig.setClock(-days(1));
  rig.step();
  ASSERT_TRUE(rig.wire.listWanted);
  rig.wire.events->listed({{"handle", rig.task().key}});
  rig.settle();
  EXPECT_EQ(rig.task().startAt, start - days(1));
}

TEST(Clock, TimeWithTheDeviceOffEndsAWaitAndTakesNothingFromALifetime) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  rig.respond(rig.task(), 503, {{"retry-after", "7200"}});
  rig.kill();
  rig.now += days(20);
  rig.bootedAt = rig.now - 1min;
  rig.open();
  EXPECT_THAT(rig.openNames(), ElementsAre("a"));
}

TEST(Clock, AFolderMovedToAMachineThatHasBeenUpForMonthsExpiresNothing) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  rig.kill();
  rig.bootedAt -= days(100);
  rig.open();
  EXPECT_THAT(rig.openNames(), ElementsAre("a"));
}

TEST(Clock, TimeWithTheQueueClosedCountsAgainstALifetime) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  rig.kill();
  rig.now += days(14);
  EXPECT_EQ(rig.row("a").state, State::Error);
}

TEST(Clock, ARetryAfterDateCountsFromTheServersDate) {
  Rig rig;
  rig.setClock(-days(3650));
  rig.enqueue(R"({"id":"a"})");
  const Time heard = rig.now;
  rig.respond(rig.task(), 503,
              {{"date", "Fri, 15 Jan 2027 08:00:00 GMT"}, {"retry-after", "Fri, 15 Jan 2027 08:02:00 GMT"}});
  EXPECT_EQ(rig.row("a").nextAttemptAt, heard + 2min);
}

TEST(Lifetime, ARetryAfterTheDeadlineGetsTheRequestsOwn) {
  Rig rig;
  rig.options.start = false;
  rig.await(rig.queue().enqueue({.id = "lifetime", .url = "https://api.test/"}, {.lifetime = 1min}));
  rig.await(rig.queue().enqueue({.id = "deadline", .url = "https://api.test/", .expiresAt = rig.now + 1min}));
  rig.advance(1h);
  EXPECT_EQ(rig.await(rig.queue().retryAll()), 2);
  rig.advance(59s);
  EXPECT_EQ(rig.queue().rows({.states = {State::Queued}}).size(), 2U);
  rig.advance(1s);
  EXPECT_EQ(rig.queue().rows({.states = {State::Error}}).size(), 2U);
}

}  // namespace
}  // namespace outbox::test
