// A store that something else has damaged.
#include <gmock/gmock.h>

#include <cstdlib>

#include "faults/sim/memory_disk.h"
#include "store/sqlite.h"
#include "support/rig.h"

namespace outbox::sim {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::size_t kPage = 2048;
constexpr std::size_t kRequests = 60;

/// A killed queue of requests that each hold the only copy of a file. Half are in one lane, some are running, and one
/// has a result.
class Stored {
 public:
  /// One that is `large` is too large to be checked at its start.
  explicit Stored(bool large = false) {
    rig.options.directory = "/queue";
    for (std::size_t n = 0; n < kRequests; ++n) {
      disk.put("file", "only copy " + std::to_string(n));
      Request request{
          .vars = JsonText::parse('"' + std::string(200, 'v') + '"'), .url = "https://api.test/", .file = "/file"};
      if (n % 2 == 1) request.lane = "lane";
      request.continueOnError = true;
      rig.await(rig.queue().enqueue(request));
    }
    rig.respond(rig.wire.open[0], 200, {}, std::string(large ? 1 << 20 : 0, 'v'));
    rig.advance(Duration(2000));
    disk.failAfter(0, true);
    rig.kill();
    disk.heal();
    disk.open("/queue/outbox.db-wal")->sync();
  }

  /// Changes the database behind the queue's back.
  void damage(const std::function<void(std::string&)>& change) const {
    const auto file = disk.find("/queue/outbox.db");
    change(file->bytes);
    file->flushedBytes = file->bytes;
  }

  /// Starts, sends all that it can, and stops. Gives the refusal, or nothing.
  std::string start() {
    try {
      rig.open();
      while (!rig.wire.open.empty()) rig.respond(rig.wire.open[0], 200);
      rig.enqueue(R"({"url":"https://api.test/new"})");
      if (disk.find("/queue/outbox.damaged")) {
        throw Error(ErrorCode::Storage, rig.await(rig.queue().takeDiagnostics()).at(0).message);
      }
      EXPECT_EQ(rig.queue().rows({.states = {State::Queued}}).size(), 0);
      EXPECT_EQ(rig.queue().rows({.states = {State::Running}}).size(), 1);
      EXPECT_LE(rig.queue().rows({.states = {State::Completed}}).size(), rig.results().size());
      completed = static_cast<std::size_t>(std::ranges::count(rig.results(), ResultKind::Completed, &Result::kind));
      rig.close();
      return "";
    } catch (const Error& error) {
      rig.kill();
      return error.what();
    }
  }

  /// At most one start fails, and says why. No file is lost.
  void expectRecovery() {
    if (const std::string refusal = start(); !refusal.empty()) {
      EXPECT_THAT(refusal, HasSubstr("is damaged"));
      EXPECT_EQ(start(), "");
    }
    expectAllFiles();
  }

  void expectAllFiles() const {
    const auto files = disk.filesBelow("/queue");
    EXPECT_EQ(std::ranges::count_if(files, [](const auto& file) { return file.second.starts_with("only copy"); }),
              kRequests);
  }

  MemoryDisk disk;
  test::Rig rig{{}, disk};
  std::size_t completed = 0;
};

std::size_t pageCount() { return Stored().disk.find("/queue/outbox.db")->bytes.size() / kPage; }

TEST(Damage, EachPageOverwrittenCostsOnlyItsOwnRows) {
  std::size_t mostlyKept = 0;
  const std::size_t pages = pageCount();
  for (std::size_t page = 0; page < pages; ++page) {
    SCOPED_TRACE("page " + std::to_string(page));
    Stored stored;
    stored.damage([&](std::string& bytes) { bytes.replace(page * kPage, kPage, test::noise(kPage)); });
    stored.expectRecovery();
    if (stored.completed >= kRequests / 2) ++mostlyKept;
  }
  // All goes with the schema's pages, or with the root of `requests` or of `contents`.
  EXPECT_GE(mostlyKept + 5, pages);
}

TEST(Damage, ADatabaseCutOffAnywhereKeepsMoreTheLaterTheCut) {
  std::size_t kept = 0;
  for (std::size_t size = 0, whole = pageCount() * kPage; size <= whole; size += kPage / 2) {
    SCOPED_TRACE("size " + std::to_string(size));
    Stored stored;
    stored.damage([&](std::string& bytes) { bytes.resize(size); });
    stored.expectRecovery();
    if (size % kPage == 0) {
      EXPECT_GE(stored.completed, std::exchange(kept, stored.completed));
    }
  }
  EXPECT_EQ(kept, kRequests);
}

/// Uses every index. Gives the refusal, or nothing. The rig throws if the engine spins.
std::string useEverything(Stored& stored) {
  test::Rig& rig = stored.rig;
  try {
    rig.open();
    rig.await(rig.queue().pause());
    rig.await(rig.queue().resume());
    for (std::size_t answers = 0; !rig.wire.open.empty() && answers < kRequests; ++answers) {
      rig.respond(rig.wire.open[0], answers % 4 == 0 ? 503 : 200);
      rig.advance(Duration(500));
    }
    rig.advance(std::chrono::days(15));
    EXPECT_LE(rig.results().size(), kRequests + 1);
    EXPECT_LE(rig.queue().rows().size(), kRequests + 1);
    if (stored.disk.find("/queue/outbox.damaged")) throw Error(ErrorCode::Storage, "it is damaged, and says so");
    rig.close();
    return "";
  } catch (const Error& error) {
    rig.kill();
    return error.what();
  }
}

class FlippedBit : public testing::TestWithParam<bool> {};

TEST_P(FlippedBit, NeverCostsAFileOrMakesALoop) {
  const char* asked = std::getenv("OUTBOX_FLIPS");  // NOLINT(concurrency-mt-unsafe): there is one thread.
  constexpr std::size_t kFileHeader = 100;
  for (int seed = 0; seed < (asked != nullptr ? std::stoi(asked) : 150); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(static_cast<std::uint64_t>(seed));
    Stored stored(GetParam());
    stored.damage([&](std::string& bytes) {
      std::size_t at = 0;
      while (at < kFileHeader || bytes[at] == 0 || bytes[at] == 'v') at = random() % bytes.size();
      bytes[at] = static_cast<char>(bytes[at] ^ 1 << random() % 8);
    });
    if (const std::string refusal = useEverything(stored); !refusal.empty()) {
      EXPECT_THAT(refusal, HasSubstr("is damaged"));
      EXPECT_EQ(useEverything(stored), "");
    }
    stored.expectAllFiles();
  }
}

INSTANTIATE_TEST_SUITE_P(Damage, FlippedBit, testing::Bool(),
                         [](const auto& large) { return large.param ? "Large" : "Small"; });

TEST(Damage, ARepairSendsNoRequestThatHasAResultAndTakesTheReservesAgain) {
  for (const std::string state : {"0", "1"}) {
    Stored stored;
    Database("/queue/outbox.db", stored.disk.sqliteVfs())
        .execute("UPDATE requests SET state = " + state + " WHERE state = 4");
    stored.disk.create("/queue/outbox.damaged");
    stored.rig.options.start = false;
    stored.rig.open();
    EXPECT_TRUE(stored.disk.find("/queue/outbox.reserve") && stored.disk.find("/queue/outbox.reserve-calls"));
    stored.rig.close();
    stored.rig.options.start = true;
    EXPECT_EQ(stored.start(), "");
    EXPECT_EQ(stored.completed, kRequests);
  }
}

TEST(Damage, AStatementThatFailsInASoundDatabaseIsNone) {
  Stored stored;
  Database("/queue/outbox.db", stored.disk.sqliteVfs())
      .execute("CREATE TRIGGER fault BEFORE INSERT ON contents BEGIN SELECT RAISE(ABORT, 'a fault in SQL'); END");
  EXPECT_THAT(stored.start(), AllOf(HasSubstr("a fault in SQL"), Not(HasSubstr("damaged"))));
  EXPECT_FALSE(stored.disk.find("/queue/outbox.damaged"));
}

TEST(Damage, AStatementThatFailsOnAChangedSchemaIs) {
  Stored stored;
  stored.damage([](std::string& bytes) { bytes[bytes.find("owns_files")] = 'p'; });
  EXPECT_THAT(stored.start(), HasSubstr("is damaged"));
  EXPECT_EQ(stored.start(), "");
  EXPECT_GE(stored.completed, kRequests);
}

TEST(Damage, AWrongPointerMapIsFoundAtTheStart) {
  Stored stored;
  stored.damage([](std::string& bytes) { bytes.replace(kPage, kPage, kPage, '\0'); });
  EXPECT_THROW(stored.rig.open(), Error);
  EXPECT_EQ(stored.start(), "");
  EXPECT_EQ(stored.completed, kRequests);
}

TEST(Damage, TheWalOfADatabaseThatWasEmptiedIsKept) {
  Stored stored;
  stored.rig.enqueue(R"({"data":"in the WAL alone"})");
  stored.disk.failAfter(0, true);
  stored.rig.kill();
  stored.disk.heal();
  stored.damage([](std::string& bytes) { bytes.clear(); });
  stored.expectRecovery();
  const auto holdsIt = [](const auto& file) { return file.second.find("in the WAL alone") != std::string::npos; };
  EXPECT_TRUE(std::ranges::any_of(stored.disk.filesBelow("/queue"), holdsIt));
}

TEST(Damage, APowerCutAtEachStepOfTheRepairLosesNothingMore) {
  std::optional<std::size_t> expected;
  std::mt19937_64 random(1);
  for (std::int64_t skip = 0;; skip += skip < 40 ? 1 : 3) {
    SCOPED_TRACE("call " + std::to_string(skip));
    Stored stored;
    stored.damage([](std::string& bytes) { bytes.resize(bytes.size() - kPage); });
    ASSERT_THAT(stored.start(), HasSubstr("is damaged"));
    stored.rig.options.start = false;
    stored.disk.failures = 0;
    stored.disk.failAfter(skip, true);
    try {
      stored.rig.open();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as intended.
    }
    const bool reached = stored.disk.failures > 0;
    stored.rig.kill();
    stored.disk.heal();
    stored.disk.cutPower(random);
    stored.rig.options.start = true;
    stored.expectRecovery();
    ASSERT_EQ(stored.completed, expected.value_or(stored.completed));
    expected = stored.completed;
    if (!reached) break;
  }
  EXPECT_GT(expected, kRequests / 2);
}

}  // namespace
}  // namespace outbox::sim
