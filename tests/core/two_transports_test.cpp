// iOS: the process sends small requests while it runs, and the system sends the rest.
#include <gmock/gmock.h>

#include <algorithm>

#include "rules/sessions.h"
#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

class TwoTransports : public testing::Test {
 protected:
  void SetUp() override { launch(); }

  void launch() {
    rig.open();
    rig.wire.listWanted = true;
    list();
  }
  void list() {
    if (!std::exchange(rig.wire.listWanted, false)) return;
    std::vector<HeldTask> held;
    for (const Task& task : rig.wire.open) {
      if (!task.inProcess) held.push_back({task.key, task.key, 0, task.wifiOnly, task.session});
    }
    rig.wire.events->listed(held);
    rig.settle();
    for (const std::string& key : std::exchange(rig.wire.discarded, {})) {
      std::erase_if(rig.wire.open, [&](const Task& task) { return task.key == key; });
    }
  }
  void leave() {
    rig.queue().setForeground(false);
    rig.settle();
  }
  void leaveForGood() {
    leave();
    rig.advance(kTimeBeforeSuspension);
  }
  /// The flag is set at the answer.
  std::shared_ptr<bool> wake(Duration timeLeft = kTimeBeforeSuspension) {
    auto answered = std::make_shared<bool>(false);
    rig.queue().sendUntilSuspended(timeLeft).then([answered](Done) { *answered = true; }, [](const Error&) {});
    rig.settle();
    list();
    return answered;
  }

  void add(const std::string& id, const std::string& more = {}) {
    rig.enqueue(R"({"data": 1, "id": ")" + id + '"' + more + '}');
  }
  void addPhoto(const std::string& id, const std::string& more = {}) {
    rig.enqueue(R"({"fileMode": "reference", "file": ")" + photo + R"(", "id": ")" + id + '"' + more + '}');
  }
  [[nodiscard]] std::vector<Task> tasks(bool inProcess) const {
    std::vector<Task> found = rig.wire.open;
    std::erase_if(found, [&](const Task& task) { return task.inProcess != inProcess || task.session == kWakeSession; });
    return found;
  }
  [[nodiscard]] std::vector<Task> own() const { return tasks(true); }
  [[nodiscard]] std::vector<Task> systems() const { return tasks(false); }
  [[nodiscard]] std::ptrdiff_t wakeTasks() const {
    return std::ranges::count(rig.wire.open, kWakeSession, &Task::session);
  }

  Rig rig{kBothTransports};
  const std::string photo = rig.folder.write("photo", std::string(1 << 20, 'p'));
};

TEST_F(TwoTransports, InFrontSmallRequestsGoInTheProcessAndLargeOnesToTheSystem) {
  addPhoto("photo");
  for (int i = 0; i < 6; ++i) add("small" + std::to_string(i));
  EXPECT_THAT(own(), SizeIs(4));
  EXPECT_THAT(systems(), ElementsAre(testing::Field(&Task::url, "https://api.test/photo")));

  rig.await(rig.queue().setConcurrency(5));
  EXPECT_THAT(own(), SizeIs(5));
  leaveForGood();
  EXPECT_THAT(own(), IsEmpty());
  EXPECT_THAT(systems(), SizeIs(7));
}

TEST_F(TwoTransports, AHandoverKeepsTheAttemptAndItsKeyAndALateSuccessCounts) {
  add("a");
  const Task first = rig.task("/a");
  leave();
  rig.advance(kTimeBeforeSuspension - 1ms);
  EXPECT_EQ(rig.task("/a").key, first.key);
  rig.advance(1ms);

  const Task second = rig.task("/a");
  EXPECT_FALSE(second.inProcess);
  EXPECT_EQ(headerOf(second, "Idempotency-Key"), headerOf(first, "Idempotency-Key"));
  EXPECT_EQ(bodyOf(second), "1");
  EXPECT_EQ(rig.row("a").attempts, 1);
  EXPECT_EQ(wakeTasks(), 0);
  rig.respond(first, 200);
  EXPECT_EQ(rig.row("a").state, State::Completed);
  EXPECT_THAT(rig.wire.open, IsEmpty());
}

TEST_F(TwoTransports, NothingStartsInTheProcessThatItsTimeWouldLikelyCutOff) {
  leave();
  rig.advance(15s);
  add("early");
  rig.advance(2s);
  add("late");
  EXPECT_TRUE(rig.task("/early").inProcess);
  EXPECT_FALSE(rig.task("/late").inProcess);
  EXPECT_TRUE(*wake(0s));
  EXPECT_FALSE(rig.task("/early").inProcess);
}

TEST_F(TwoTransports, OneWakeCarriesALaneAndAShortRetry) {
  leaveForGood();
  for (int i = 0; i < 20; ++i) add("n" + std::to_string(i), R"(, "lane": "l")");
  rig.report(rig.task("/n0"), {.response = Response{200, {}, ""}});
  const auto answered = wake();
  rig.respond(rig.task("/n1"), 503);
  rig.advance(2s);
  for (int i = 1; i < 20; ++i) {
    EXPECT_FALSE(*answered);
    rig.respond(own().at(0), 200);
  }
  EXPECT_TRUE(*answered);
  EXPECT_THAT(rig.results(), SizeIs(20));
  EXPECT_THAT(rig.wire.open, IsEmpty());
}

TEST_F(TwoTransports, AWakeTakesBackWhatWasMadeJustBeforeItWasAnnounced) {
  leaveForGood();
  for (const char* id : {"first", "second"}) add(id, R"(, "lane": "l")");
  rig.respond(rig.task("/first"), 200);
  EXPECT_FALSE(rig.task("/second").inProcess);
  wake();
  EXPECT_TRUE(rig.task("/second").inProcess);
}

TEST_F(TwoTransports, AWakeTakesBackNoMoreThanItHasSlotsForAndNothingThatWasTooSlowForIt) {
  add("slow");
  leaveForGood();
  const Task slow = rig.task("/slow");
  for (int i = 0; i < 10; ++i) add("n" + std::to_string(i));
  rig.kill();
  rig.options.foreground = false;
  launch();
  const std::size_t made = rig.wire.made.size();
  wake();
  EXPECT_EQ(rig.task("/slow").key, slow.key);
  EXPECT_THAT(own(), SizeIs(4));
  EXPECT_EQ(rig.wire.made.size(), made + own().size() + 1);  // And the wake task.
}

TEST_F(TwoTransports, TheSmallStepsOfALargeUploadGoInTheProcess) {
  addPhoto("video", R"(, "tus": true)");
  rig.respond(own().at(0), 201, {{"location", "/files/1"}});
  EXPECT_THAT(own(), IsEmpty());
  EXPECT_EQ(systems().at(0).method, "PATCH");
}

TEST_F(TwoTransports, ATusChunkThatIsCutToSaveRoomIsAMultipleOf256KiB) {
  const std::string video = rig.folder.write("video", std::string((32 << 20) + 2000, 'v'));
  rig.enqueue(R"({"id": "v", "fileMode": "reference", "tus": {"chunkBytes": 52428800}, "file": ")" + video + "\"}");
  rig.respond(own().at(0), 201, {{"location", "/files/1"}});
  EXPECT_EQ(bodyOf(systems().at(0)).size(), std::size_t{16} << 20);
}

TEST_F(TwoTransports, TheWakeTaskIsPutOffWhileTheProcessRunsAndOutlivesAKill) {
  add("slow");
  for (int seconds = 0; seconds < 100; ++seconds) {
    ASSERT_EQ(wakeTasks(), 1);
    ASSERT_GT(rig.task("api.test/").startAt, rig.now + 5s);
    rig.advance(1s);
  }
  const std::string key = headerOf(rig.task("/slow"), "Idempotency-Key");
  rig.kill();
  EXPECT_THAT(rig.task("api.test/").headers, IsEmpty());

  rig.options.foreground = false;
  launch();
  EXPECT_EQ(headerOf(rig.task("/slow"), "Idempotency-Key"), key);
  EXPECT_EQ(wakeTasks(), 0);
}

TEST_F(TwoTransports, OfflineTheSystemWaitsForTheNetworkAndTheQueueDoesNotBackOff) {
  add("a");
  rig.fail(own().at(0), Failure::Unreachable);
  add("b");
  EXPECT_THAT(own(), IsEmpty());
  EXPECT_EQ(rig.task("/a").startAt, std::nullopt);
  EXPECT_EQ(rig.row("a").attempts, 1);

  rig.respond(rig.task("/a"), 200);
  add("c");
  EXPECT_TRUE(rig.task("/c").inProcess);
}

TEST_F(TwoTransports, ARunningProcessReplacesADelayedTaskBeforeItCanStart) {
  add("a");
  rig.respond(own().at(0), 503, {{"retry-after", "60"}});
  const Task delayed = rig.task("/a");
  rig.advance(60s);
  EXPECT_LT(rig.now, delayed.startAt);
  EXPECT_TRUE(rig.task("/a").inProcess);
  EXPECT_EQ(rig.row("a").attempts, 2);
}

TEST_F(TwoTransports, ADelayedTaskThatTheSystemLeftLyingIsReplacedAtTheNextWake) {
  add("a");
  rig.respond(own().at(0), 503, {{"retry-after", "60"}});
  leaveForGood();
  rig.now += 10min;
  wake();
  EXPECT_TRUE(rig.task("/a").inProcess);
}

TEST_F(TwoTransports, WifiOnlyReplacesTheTasksOfTheProcessToo) {
  add("a");
  rig.await(rig.queue().setWifiOnly(true));
  list();
  EXPECT_TRUE(rig.task("/a").wifiOnly);
  EXPECT_TRUE(rig.task("/a").inProcess);
}

TEST_F(TwoTransports, TasksThatMayEndAtDifferentTimesShareNoSession) {
  for (const auto& [id, wait] : {std::pair("hours", "7200"), {"soon", "30"}}) {
    add(id, R"(, "url": "https://)" + std::string(id) + ".test/" + id + '"');
    rig.respond(own().at(0), 503, {{"retry-after", wait}});
  }
  addPhoto("now");
  addPhoto("dead", R"(, "url": "https://dead.test/dead")");
  addPhoto("wifi", R"(, "wifiOnly": true)");
  addPhoto("also");
  std::set<int> sessions;
  for (const Task& task : systems()) sessions.insert(task.session);
  EXPECT_THAT(sessions, SizeIs(5));
  EXPECT_EQ(rig.task("/also").session, rig.task("/now").session);
}

TEST_F(TwoTransports, ADelayedTaskOfTheReleasedSessionIsKeptAndAvoided) {
  rig.kill();
  rig.wire.capabilities.sendsInProcess = false;
  launch();
  add("old");
  rig.respond(rig.task("/old"), 503, {{"retry-after", "7200"}});
  const Task old = rig.task("/old");
  rig.kill();
  rig.wire.capabilities = kBothTransports;
  launch();
  addPhoto("new", R"(, "url": "https://other.test/new")");
  EXPECT_EQ(rig.task("/old").key, old.key);
  EXPECT_NE(rig.task("/new").session, old.session);
}

TEST_F(TwoTransports, TheSystemHoldsAboutAHundredTasksWithRoomForOthers) {
  leaveForGood();
  for (int i = 0; i < 130; ++i) add("n" + std::to_string(i));
  EXPECT_THAT(systems(), SizeIs(100));
  add("urgent", R"(, "priority": "high")");
  add("elsewhere", R"(, "url": "https://other.test/elsewhere")");
  EXPECT_THAT(systems(), SizeIs(102));
  while (!systems().empty()) rig.respond(systems().at(0), 200);
  EXPECT_THAT(rig.results(), SizeIs(132));
}

TEST_F(TwoTransports, WaitsThatFindNoRoomGetTheirTasksAsOthersEnd) {
  leaveForGood();
  for (int i = 0; i < 90; ++i)
    add("n" + std::to_string(i), R"(, "retry": {"backoff": {"baseMs": 3600000, "jitter": 0}})");
  for (const Task& task : systems()) rig.respond(task, 503);
  EXPECT_THAT(systems(), SizeIs(25));
  for (int left = 90; left > 0; --left) {
    ASSERT_THAT(systems(), testing::Not(IsEmpty())) << left;
    rig.await(rig.queue().cancel(systems().at(0).url.substr(std::string("https://api.test/").size())));
  }
  EXPECT_THAT(rig.wire.open, IsEmpty());
}

TEST(Concurrency, IsCheckedAndStoredOnlyForAHostThatAsks) {
  Rig rig;
  EXPECT_THAT([&] { rig.await(rig.queue().setConcurrency(0)); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("must be from 1 to 256")));
  for (int i = 0; i < 9; ++i) rig.enqueue(R"({"id": "n)" + std::to_string(i) + "\"}");
  for (const auto& [stores, expected] : {std::pair(false, 4U), {true, 2U}}) {
    rig.close();
    rig.options.storesConcurrency = stores;
    rig.await(rig.queue().setConcurrency(2));
    rig.close();
    rig.open();
    EXPECT_THAT(rig.wire.open, SizeIs(expected));
  }
}

TEST(Forbidden, EndsTheRequestWithTheWordsOfTheTransport) {
  Rig rig;
  rig.enqueue(R"({"id": "a"})");
  rig.fail(rig.task(), Failure::Forbidden);
  const RequestError error = rig.results().at(0).error.value_or(RequestError());
  EXPECT_EQ(error.kind, ErrorKind::Network);
  EXPECT_EQ(error.message, "it failed");
}

TEST_F(TwoTransports, A401FromWhereARedirectLedStartsNoRefreshAfterARelaunch) {
  rig.await(rig.queue().setCredential("ann", {.origins = {"https://api.test"},
                                              .accessToken = "access",
                                              .refreshToken = "refresh",
                                              .refresh = Refresh{.url = "https://id.test/token", .clientId = "app"}}));
  addPhoto("photo", R"(, "credential": "ann")");
  rig.respond(rig.task("/photo"), 307, {{"location", "https://other.test/moved"}});
  rig.kill();
  launch();
  rig.respond(rig.task("/moved"), 401);
  EXPECT_THAT(rig.openNames(), testing::Not(testing::Contains("token")));
  EXPECT_EQ(rig.row("photo").state, State::AwaitingAuth);
  EXPECT_THAT(rig.row("photo").lastError.value_or(LastError()).message,
              testing::HasSubstr("a redirect led to https://other.test"));
}

TEST_F(TwoTransports, ASecondRedirectGoesOnFromTheFirstAfterARelaunch) {
  addPhoto("photo", R"(, "headers": {"Authorization": "secret"})");
  rig.respond(rig.task("/photo"), 307, {{"location", "https://other.test/eu/moved"}});
  rig.kill();
  launch();
  rig.respond(rig.task("/moved"), 307, {{"location", "final"}});
  EXPECT_EQ(rig.task("/final").url, "https://other.test/eu/final");
  EXPECT_EQ(headerOf(rig.task("/final"), "Authorization"), "");
}

}  // namespace
}  // namespace outbox::test
