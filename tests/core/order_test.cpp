// Lanes and priority.
#include <gmock/gmock.h>

#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

void joinLane(Rig& rig, const std::string& id, const std::string& more = "") {
  rig.enqueue(R"({"lane":"L","id":")" + id + '"' + more + '}');
}

void enqueueLarge(Rig& rig, const std::string& id, const std::string& more = "") {
  const std::string path = rig.folder.write(id, std::string(1 << 20, 'x'));
  rig.enqueue(R"({"fileMode":"reference","id":")" + id + R"(","file":")" + path + '"' + more + '}');
}

TEST(Lane, KeepsItsOrderThroughARetryAndAKillAndHoldsUpNoOther) {
  Rig rig;
  joinLane(rig, "A");
  joinLane(rig, "B");
  rig.respond(rig.task(), 503);
  joinLane(rig, "C");
  rig.enqueue(R"({"id":"D"})");
  EXPECT_EQ(rig.row("B").waitingFor, WaitingFor::Lane);
  rig.respond(rig.task("D"), 200);
  rig.kill();
  rig.open();
  rig.advance(2s);
  for (const char* id : {"A", "B", "C"}) {
    ASSERT_THAT(rig.openNames(), ElementsAre(id));
    rig.respond(rig.task(), 200);
  }
  EXPECT_EQ(rig.wire.made.size(), 5);
}

TEST(Lane, AnErrorHoldsItUntilItRunsAgainOrIsCancelled) {
  Rig rig;
  for (const char* id : {"A", "B", "C"}) joinLane(rig, id);
  rig.respond(rig.task("A"), 400);
  rig.await(rig.queue().acknowledge({rig.results().at(0).eventId}));
  EXPECT_THAT(rig.wire.open, IsEmpty());
  EXPECT_TRUE(rig.await(rig.queue().outlook()).idle());
  rig.await(rig.queue().retry("A"));
  EXPECT_THAT(rig.openNames(), ElementsAre("A"));
  rig.respond(rig.task("A"), 200);
  rig.respond(rig.task("B"), 400);
  rig.await(rig.queue().cancel("B"));
  EXPECT_THAT(rig.openNames(), ElementsAre("C"));
}

TEST(Lane, ContinueOnErrorLetsItGoOnAndARetryThenWaitsItsTurn) {
  Rig rig;
  joinLane(rig, "A", R"(,"continueOnError":true)");
  joinLane(rig, "B");
  rig.respond(rig.task("A"), 400);
  rig.await(rig.queue().retry("A"));
  EXPECT_THAT(rig.openNames(), ElementsAre("B"));
  rig.respond(rig.task("B"), 200);
  EXPECT_THAT(rig.openNames(), ElementsAre("A"));
}

TEST(Lane, AParkedOrPausedHeadHoldsIt) {
  Rig rig;
  joinLane(rig, "A", R"(,"key":"first")");
  joinLane(rig, "B", R"(,"priority":"high")");
  rig.respond(rig.task("A"), 401);
  rig.await(rig.queue().pause({{"first"}}));
  rig.await(rig.queue().updateHeaders({{"Authorization", "new"}}));
  EXPECT_THAT(rig.wire.open, IsEmpty());
  rig.await(rig.queue().resume({{"first"}}));
  EXPECT_THAT(rig.openNames(), ElementsAre("A"));
}

TEST(Lane, AReplacedRequestKeepsItsPlace) {
  Rig rig;
  for (const char* id : {"A", "B", "C"}) joinLane(rig, id);
  joinLane(rig, "B", R"(,"data":"other")");
  rig.respond(rig.task("A"), 200);
  EXPECT_EQ(bodyOf(rig.task("B")), R"("other")");
}

TEST(Lane, ARequestDoesNotOvertakeOneWhoseFileIsStillBeingCopied) {
  Rig rig;
  rig.open();
  rig.holdJobs = true;
  (void)rig.queue().enqueue(Rig::request(R"({"id":"A","lane":"L","file":")" + rig.folder.write("a", "a") + "\"}"));
  (void)rig.queue().enqueue(Rig::request(R"({"id":"B","lane":"L"})"));
  rig.enqueue(R"({"id":"free"})");
  EXPECT_THAT(rig.openNames(), ElementsAre("free"));
  rig.holdJobs = false;
  rig.settle();
  EXPECT_THAT(rig.openNames(), ElementsAre("free", "A"));
  EXPECT_EQ(rig.queue().rows().at(0).id, "A");
}

TEST(Priority, HighGoesBeforeOlderRequests) {
  Rig rig;
  rig.options.concurrency = 1;
  rig.enqueue(R"({"id":"first"})");
  rig.enqueue(R"({"id":"older"})");
  rig.enqueue(R"({"id":"urgent","priority":"high"})");
  EXPECT_EQ(rig.row("urgent").waitingFor, WaitingFor::Slot);
  rig.respond(rig.task("first"), 200);
  EXPECT_THAT(rig.openNames(), ElementsAre("urgent"));
}

TEST(Priority, HighStartsAtOnceBesideFourLargeUploads) {
  Rig rig;
  for (const char* id : {"a", "b", "c", "d"}) enqueueLarge(rig, id);
  rig.enqueue(R"({"id":"normal"})");
  rig.enqueue(R"({"id":"urgent","priority":"high"})");
  enqueueLarge(rig, "urgent-and-large", R"(,"priority":"high")");
  EXPECT_THAT(rig.openNames(), ElementsAre("a", "b", "c", "d", "urgent", "urgent-and-large"));
}

TEST(Priority, ManyLargeHighRequestsStillKeepToTheConcurrency) {
  Rig rig;
  for (const char* id : {"a", "b", "c", "d", "e"}) enqueueLarge(rig, id, R"(,"priority":"high")");
  rig.enqueue(R"({"id":"small","priority":"high"})");
  EXPECT_THAT(rig.openNames(), ElementsAre("a", "b", "c", "d", "small"));
}

}  // namespace
}  // namespace outbox::test
