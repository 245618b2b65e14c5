// What the store writes, and the room that it gives back.
#include <gmock/gmock.h>

#include "faults/sim/memory_disk.h"
#include "store/sqlite.h"
#include "support/rig.h"

namespace outbox::sim {
namespace {

using namespace std::chrono_literals;

class Space : public testing::Test {
 protected:
  Space() { rig.options.directory = "/queue"; }

  static JsonText textOf(std::size_t bytes) { return JsonText::trusted('"' + std::string(bytes, 'x') + '"'); }
  static Request request(int number, std::size_t dataBytes, std::size_t varsBytes = 0) {
    const std::string id = std::to_string(number);
    return {.id = id,
            .key = number % 2 == 0 ? "even" : "odd",
            .vars = textOf(varsBytes),
            .url = "https://api.test/",
            .headers = {{"Authorization", "TOKEN-" + id + '-'}},
            .data = textOf(dataBytes)};
  }
  /// False if one was refused.
  bool add(int count, std::size_t dataBytes, std::size_t varsBytes = 0) {
    bool all = true;
    for (; count > 0; --count) {
      rig.queue().enqueue(request(added++, dataBytes, varsBytes)).then(nullptr, [&](const Error&) { all = false; });
    }
    rig.advance(1s);
    return all;
  }
  /// Pauses the queue, gives it this much room, and adds requests until it takes no more.
  void fillWith(std::int64_t room, int burst, std::size_t dataBytes, std::size_t varsBytes = 0) {
    rig.await(rig.queue().pause());
    disk.fill(room);
    while (burst > 0) burst /= add(burst, dataBytes, varsBytes) ? 1 : 4;
    // More than both reserves.
    ASSERT_GT(databaseBytes(), 4 << 20);
  }
  void acknowledgeAll() {
    std::vector<std::string> eventIds;
    for (const Result& result : rig.await(rig.queue().results())) eventIds.push_back(result.eventId);
    rig.await(rig.queue().acknowledge(eventIds));
  }
  void answerAll(int status = 200) {
    while (!rig.wire.open.empty()) rig.respond(rig.wire.open[0], status);
  }
  std::int64_t databaseBytes() { return disk.find("/queue/outbox.db")->size(); }
  std::set<std::string> idsWithATokenInAFile() {
    std::set<std::string> ids;
    for (const auto& [path, bytes] : disk.filesBelow("/queue")) {
      for (std::size_t at = 0; (at = bytes.find("TOKEN-", at)) != std::string_view::npos;) {
        at += 6;
        ids.emplace(bytes.substr(at, bytes.find('-', at) - at));
      }
    }
    return ids;
  }

  MemoryDisk disk;
  test::Rig rig{{}, disk};
  int added = 0;
};

TEST_F(Space, OneRequestOfAKibibyteWritesAtMost32FromAddToAck) {
  constexpr int kCount = 200;
  rig.open();
  const std::int64_t before = disk.bytesWritten;
  for (int n = 0; n < kCount; ++n) {
    rig.await(rig.queue().enqueue(request(n, 1024)));
    rig.respond(rig.task(), 200, {{"content-type", "application/json"}}, "{}");
    acknowledgeAll();
  }
  rig.close();
  EXPECT_LE((disk.bytesWritten - before) / kCount, 32 << 10);
}

TEST_F(Space, ADrainCommitWritesFewPagesInFewCalls) {
  rig.options.start = false;
  add(2000, 1024);
  (void)rig.queue().run();
  rig.settle();
  constexpr int kCommits = 100;
  const auto logged = [&] { return disk.bytesWritten - databaseBytes(); };  // Less the zeros that take room.
  const std::int64_t before = logged();
  const std::int64_t writesBefore = disk.writes;
  for (int commit = 0; commit < kCommits; ++commit) {
    for (const Task& task : std::vector(rig.wire.open)) rig.report(task, {.response = Response{200, {}, "{}"}});
    rig.settle();
  }
  const double pages = static_cast<double>(logged() - before) / kCommits / 2048;
  std::cout << pages << " pages for each commit\n";
  EXPECT_LE(pages, 10);
  EXPECT_LT(disk.writes - writesBefore, 2 * kCommits);
}

TEST_F(Space, AcknowledgementsShareTheFlushThatResultsWaitFor) {
  add(4, 10);
  for (int n = 0; n < 2; ++n) rig.report(rig.wire.open.at(0), {.response = Response{200, {}, ""}});
  rig.settle();
  const std::vector<Result> flushed = rig.await(rig.queue().results());
  rig.report(rig.wire.open.at(0), {.response = Response{200, {}, ""}});
  rig.settle();
  const std::int64_t before = disk.flushes;
  int answered = 0;
  for (const Result& result : flushed) {
    rig.queue().acknowledge({result.eventId}).then([&](Done) { ++answered; }, nullptr);
    rig.settle();
  }
  EXPECT_EQ(answered, 0);
  rig.advance(10ms);
  EXPECT_EQ(answered, 2);
  EXPECT_EQ(disk.flushes - before, 1);

  // With no such flush to come, one does not wait.
  acknowledgeAll();
  EXPECT_EQ(rig.queue().rows().size(), 1);
}

TEST_F(Space, AnAcknowledgementThatWaitsForAFlushIsRefusedIfTheDiskFails) {
  add(3, 10);
  rig.report(rig.wire.open.at(0), {.response = Response{200, {}, ""}});
  rig.settle();
  const std::string eventId = rig.await(rig.queue().results()).at(0).eventId;
  rig.report(rig.wire.open.at(0), {.response = Response{200, {}, ""}});
  rig.settle();
  std::optional<ErrorCode> refusal;
  rig.queue().acknowledge({eventId}).then(nullptr, [&](const Error& error) { refusal = error.code(); });
  rig.settle();
  disk.failAfter(0, true);
  rig.advance(10ms);
  EXPECT_EQ(refusal, ErrorCode::Storage);
  disk.heal();
  rig.advance(1s);
  EXPECT_EQ(rig.results().size(), 2);
}

TEST_F(Space, GoesBackWhateverIsLeftAndErasedTokensStayErased) {
  // One that is left can be written anew. The others are too many for that, and are moved.
  for (const int every : {1000, 3}) {
    const int first = added;
    add(400, 50'000);
    const std::int64_t full = databaseBytes();
    std::set<std::string> left;
    for (int n = first; n < added; ++n) {
      const bool fails = (n - first) % every == 0;
      if (fails) left.insert(std::to_string(n));
      rig.respond(rig.wire.open.at(0), fails ? 422 : 200);
    }
    acknowledgeAll();
    acknowledgeAll();
    rig.advance(5s);
    EXPECT_LT(databaseBytes(), full / every * 3 / 2 + (256 << 10));
    EXPECT_EQ(idsWithATokenInAFile(), left);
    EXPECT_EQ(Database("/queue/outbox.db", disk.sqliteVfs()).findDamage(), std::nullopt);
    rig.await(rig.queue().clear());
  }
}

TEST_F(Space, APowerCutMayUndoTheGrowthOfACommitThatFailed) {
  for (const bool killed : {false, true}) {
    rig.await(rig.queue().pause());
    const std::int64_t before = databaseBytes();
    // The disk fails from the first call after the file has grown.
    for (std::int64_t calls = 0; databaseBytes() < before + (512 << 10); ++calls) {
      disk.heal();
      rig.close();
      rig.open();
      rig.advance(1min);
      disk.failAfter(calls, true);
      ASSERT_FALSE(add(16, 60 << 10));
    }
    if (killed) rig.kill();
    disk.heal();
    if (killed) rig.open();
    ASSERT_TRUE(add(1, 10));
    disk.failAfter(0, true);
    rig.kill();
    disk.heal();
    disk.find("/queue/outbox.db")->unflushed.clear();
    std::mt19937_64 random(static_cast<std::uint64_t>(added));
    disk.cutPower(random);
    rig.open();
    EXPECT_EQ(rig.queue().rows().size(), 1);
    EXPECT_NO_THROW(rig.await(rig.queue().clear()));
  }
}

TEST_F(Space, ADiskFilledWithLargeRequestsTakesANewTokenAndDrains) {
  fillWith(12 << 20, 16, 50'000, 50'000);
  const std::size_t stored = rig.queue().rows().size();
  EXPECT_EQ(rig.await(rig.queue().updateHeaders({{"Authorization", "a token of another length"}})), stored);
  rig.await(rig.queue().resume());
  answerAll();
  EXPECT_EQ(rig.queue().rows({.states = {State::Completed}}).size(), stored);
  for (std::size_t page = 0; page < stored && !rig.results().empty(); ++page) acknowledgeAll();
  rig.advance(5s);
  EXPECT_LT(databaseBytes(), 256 << 10);
}

TEST_F(Space, NoByteOfAReplacedTokenStaysOnAFullDisk) {
  rig.options.start = false;
  std::string old;
  while (old.size() < 3000) old += "TOKEN-old-";
  for (int n = 0; n < 1500; ++n)
    (void)rig.queue().enqueue({.url = "https://api.test/", .headers = {{"Authorization", old}}});
  rig.advance(1s);
  disk.fill(0);
  EXPECT_EQ(rig.await(rig.queue().updateHeaders({{"Authorization", std::string(1850, 'n')}})), 1500);
  rig.advance(1s);
  EXPECT_THAT(idsWithATokenInAFile(), testing::IsEmpty());
}

TEST_F(Space, ADiskFilledWithSmallRequestsIsResumedCancelledAndCleared) {
  fillWith(8 << 20, 1024, 10);
  const auto stored = std::ssize(rig.queue().rows());
  rig.await(rig.queue().stop());
  rig.await(rig.queue().resume());
  EXPECT_THAT(rig.queue().rows({.states = {State::Paused}}), testing::IsEmpty());
  const std::int64_t cancelled = rig.await(rig.queue().cancelAll({{"even"}}));
  rig.await(rig.queue().clear({{"odd"}}));
  EXPECT_EQ(std::ssize(idsWithATokenInAFile()), cancelled);
  EXPECT_LT(std::abs(2 * cancelled - stored), 10);
  rig.await(rig.queue().clear());
  EXPECT_THAT(idsWithATokenInAFile(), testing::IsEmpty());
}

TEST_F(Space, ARequestThatIsLargerThanBothReservesIsRemovedFromAFullDisk) {
  rig.options.start = false;
  Request large = request(0, 0);
  large.data.reset();
  large.form = {{.name = "text", .string = std::string(4 << 20, 'x') + "TOKEN-form-" + std::string(4 << 20, 'x')}};
  rig.await(rig.queue().enqueue(large));
  added = 1;
  add(100, 60'000);
  disk.fill(0);
  for (int times = 0; times < 2; ++times) rig.await(rig.queue().cancel("0"));
  rig.advance(1s);
  EXPECT_EQ(idsWithATokenInAFile().size(), 100U);
  EXPECT_LT(databaseBytes(), 7 << 20);
  rig.enqueue("{}");
}

}  // namespace
}  // namespace outbox::sim
