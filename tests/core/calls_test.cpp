// Calls that are refused, and calls that meet a slow copy.
#include <gmock/gmock.h>

#include <filesystem>

#include "support/rig.h"

namespace outbox::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Refusal, OfAUrlThatIsTooLongOnceEncodedKeepsTheRequestItWasToChange) {
  Rig rig;
  rig.options.start = false;
  const std::string source = rig.folder.write("photo", "the only copy");
  rig.await(rig.queue().enqueue({.id = "a", .url = "https://api.test/a", .file = source, .fileMode = FileMode::Move}));
  ASSERT_FALSE(std::filesystem::exists(source));
  std::string url = "https://api.test/?";
  for (int i = 0; i < 11'000; ++i) url += "é";
  const auto tooLong = ThrowsMessage<Error>(HasSubstr("url: is longer than the limit of 64 KiB once"));
  EXPECT_THAT([&] { rig.await(rig.queue().enqueue({.id = "a", .url = url})); }, tooLong);
  EXPECT_THAT([&] { rig.await(rig.queue().updateUrls("a", {.url = url})); }, tooLong);
  rig.close();
  rig.options.start = true;
  rig.open();
  EXPECT_EQ(bodyOf(rig.task("/a")), "the only copy");
}

TEST(SlowCopy, HoldsUpNeitherUpdateHeadersNorLaterEnqueuesAndItsRequestGetsTheHeaders) {
  Rig rig;
  rig.open();
  rig.holdJobs = true;
  const std::string file = rig.folder.write("video", "bytes");
  const Headers old{{"Authorization", "old"}};
  for (const char* url : {"https://api.test/video", "https://other.test/other"}) {
    (void)rig.queue().enqueue({.url = url, .headers = old, .file = file});
  }
  (void)rig.queue().enqueue({.url = "https://api.test/signed", .headers = old, .file = file, .sharedHeaders = false});
  EXPECT_EQ(rig.await(rig.queue().updateHeaders({{"Authorization", "new"}}, {.origin = "https://api.test"})), 1);
  rig.enqueue(R"({"id":"later","headers":{"Authorization":"own"}})");
  EXPECT_THAT(rig.openNames(), testing::ElementsAre("later"));

  rig.holdJobs = false;
  rig.settle();
  EXPECT_EQ(headerOf(rig.task("video"), "Authorization"), "new");
  EXPECT_EQ(headerOf(rig.task("other"), "Authorization"), "old");
  EXPECT_EQ(headerOf(rig.task("signed"), "Authorization"), "old");
  EXPECT_EQ(headerOf(rig.task("later"), "Authorization"), "own");
}

TEST(SlowCopy, LetsNoNewTokenReachARequestThatIsAboutToBeRemovedOrReplaced) {
  for (const std::string removal : {"clear", "cancel", "replace"}) {
    SCOPED_TRACE(removal);
    Rig rig;
    rig.enqueue(R"({"id":"of-first-user"})");
    rig.respond(rig.task(), 401);
    rig.holdJobs = true;
    const std::string id = removal == "replace" ? "of-first-user" : "video";
    (void)rig.queue().enqueue({.id = id, .url = "https://api.test/video", .file = rig.folder.write("video", "bytes")});
    if (removal == "clear") (void)rig.queue().clear();
    if (removal == "cancel") (void)rig.queue().cancelAll();
    (void)rig.queue().updateHeaders({{"Authorization", "second user"}});
    (void)rig.queue().retryAll();
    rig.settle();
    rig.holdJobs = false;
    rig.settle();
    EXPECT_EQ(rig.openNames(), removal == "replace" ? std::vector<std::string>{"video"} : std::vector<std::string>());
    EXPECT_EQ(std::ranges::count(rig.wire.made, "https://api.test/of-first-user", &Task::url), 1);
  }
}

TEST(Results, OfEarlierGenerationsKeepTheirVarsAndAreFoundByIdAndEventId) {
  Rig rig;
  for (const char* json :
       {R"({"id":"a","vars":1,"data":1})", R"({"id":"a","vars":2,"data":1})", R"({"id":"a","vars":3,"data":2})"}) {
    rig.enqueue(json);
    rig.respond(rig.task(), 422);
  }
  rig.kill();
  std::string vars;
  for (const Result& result : rig.await(rig.queue().results({.id = "a"}))) {
    vars += result.vars.str();
    rig.await(rig.queue().acknowledge({result.eventId}));
  }
  EXPECT_EQ(vars, "123");
  EXPECT_THAT(rig.results(), testing::IsEmpty());
}

}  // namespace
}  // namespace outbox::test
