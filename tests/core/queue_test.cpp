// The public API: races between calls and outcomes, and the queue on its own thread.
#include <gmock/gmock.h>

#include <future>

#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// Answers each task at once, on the thread that starts it.
class Accepting final : public Transport {
 public:
  void open(TransportEvents& events) override { events_ = &events; }
  void start(Task task) override { events_->finished(task.key, {.response = Response{200, {}, bodyOf(task)}}); }
  void cancel(const std::string& /*key*/) override {}
  void close() override {}

 private:
  TransportEvents* events_ = nullptr;
};

template <class Call>
std::optional<ErrorCode> refusalOf(const Call& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

TEST(Reply, GetEndsThoughThenHasAnErrorCallback) {
  const Promise<int> promise;
  Reply<int> reply = promise.reply();
  reply.then(nullptr, [](const Error& /*error*/) {});
  std::promise<void> waiting;
  auto value = std::async(std::launch::async, [&] { return waiting.set_value(), reply.get(); });
  waiting.get_future().wait();
  promise.resolve(7);
  EXPECT_EQ(value.get(), 7);
}

TEST(Races, ASuccessThatRacesAPauseCounts) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  const Task task = rig.task();
  rig.await(rig.queue().pause());
  rig.respond(task, 200);
  EXPECT_THAT(rig.states, ElementsAre("a:queued", "a:running", "a:paused", "a:completed"));
}

TEST(Races, ASuccessAfterACancelGivesNoSecondResult) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  const Task task = rig.task();
  rig.await(rig.queue().cancel("a"));
  rig.respond(task, 200);
  ASSERT_EQ(rig.results().size(), 1);
  EXPECT_EQ(rig.results()[0].kind, ResultKind::Cancelled);
}

TEST(Races, AnOutcomeFromBeforeAClearDoesNotSettleANewRequestWithItsId) {
  Rig rig;
  rig.enqueue(R"({"id":"a"})");
  const Task old = rig.task();
  rig.await(rig.queue().clear());
  EXPECT_THAT(rig.wire.open, IsEmpty());
  rig.enqueue(R"({"id":"a"})");
  rig.respond(old, 200);
  EXPECT_EQ(rig.row("a").state, State::Running);
}

TEST(Races, AClearTakesAnEarlierEnqueueWhoseFileIsStillBeingCopied) {
  Rig rig;
  rig.open();
  rig.holdJobs = true;
  (void)rig.queue().enqueue(Rig::request(R"({"id":"old","file":")" + rig.folder.write("a", "a") + "\"}"));
  (void)rig.queue().clear();
  (void)rig.queue().enqueue(Rig::request(R"({"id":"new"})"));
  rig.settle();
  rig.holdJobs = false;
  rig.settle();
  EXPECT_THAT(rig.openNames(), ElementsAre("new"));
  EXPECT_THAT(filesBelow(rig.folder / "queue/outbox-bodies"), IsEmpty());
}

class Threaded : public testing::Test {
 protected:
  std::unique_ptr<Queue> open(bool start = true) {
    return std::make_unique<Queue>(Options{.directory = folder_.path(), .start = start}, std::make_unique<Accepting>());
  }

 private:
  TempFolder folder_;
};

TEST_F(Threaded, ManyThreadsEnqueueWaitAndAcknowledge) {
  const auto queue = open();
  std::vector<std::future<void>> callers(8);
  for (auto& caller : callers) {
    caller = std::async(std::launch::async, [&] {
      for (int n = 0; n < 10; ++n) {
        const auto data = JsonText::parse(std::to_string(n));
        const std::string id = queue->enqueue({.url = "https://api.test/", .data = data}).get();
        const Subscription subscription = queue->listen({.onState = [](const Row&) {}});
        const Result result = queue->wait(id).get();
        EXPECT_EQ(result.response.value_or(Response()).body, data.str());
        EXPECT_EQ(queue->rows({.id = id}).at(0).state, State::Completed);
        queue->acknowledge({result.eventId}).get();
      }
    });
  }
  callers.clear();
  EXPECT_THAT(queue->rows(), IsEmpty());
}

TEST_F(Threaded, AFolderHasOneOwnerAtATime) {
  auto first = open();
  EXPECT_EQ(refusalOf([&] { open(); }), ErrorCode::Locked);
  first.reset();
  EXPECT_EQ(refusalOf([&] { open(); }), std::nullopt);
}

TEST_F(Threaded, ClosingCarriesOutEarlierCallsAndRefusesAWait) {
  auto queue = open(false);
  auto stored = queue->enqueue({.id = "a", .url = "https://api.test/"});
  auto result = queue->wait("a");
  queue.reset();
  EXPECT_EQ(stored.get(), "a");
  EXPECT_EQ(refusalOf([&] { result.get(); }), ErrorCode::Closed);
  EXPECT_EQ(open()->wait("a").get().kind, ResultKind::Completed);
}

TEST_F(Threaded, AListenerThatThrowsOrWaitsDoesNotStopTheQueue) {
  const auto queue = open();
  std::optional<ErrorCode> refusal;
  const Subscription subscription = queue->listen({.onState = [&](const Row&) {
    refusal = refusalOf([&] { queue->outlook().get(); });
    throw std::runtime_error("the app's own fault");
  }});
  queue->wait(queue->enqueue({.url = "https://api.test/"}).get()).get();
  EXPECT_EQ(refusal, ErrorCode::Invalid);
}

TEST_F(Threaded, ARunSaysWhyItEnded) {
  const auto queue = open(false);
  (void)queue->enqueue({.id = "a", .url = "https://api.test/"});
  EXPECT_EQ(queue->run({.untilIdle = true}).get(), RunEnd::Idle);
  EXPECT_EQ(queue->rows().at(0).state, State::Completed);
  EXPECT_EQ(queue->run({.budget = 1ms}).get(), RunEnd::Budget);
  auto endless = queue->run();
  queue->stop().get();
  EXPECT_EQ(endless.get(), RunEnd::Stopped);
}

}  // namespace
}  // namespace outbox::test
