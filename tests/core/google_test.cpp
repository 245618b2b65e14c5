// Google's resumable uploads, by the rules of its docs.
#include "core/large_file.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class GoogleFile : public LargeFile {
 protected:
  GoogleFile() { content = noise(600'000); }
  void begin(const std::string& google = R"({"chunkBytes":262144})") {
    upload(R"("url":"https://google.test/session","google":)" + google);
  }
  void stored(std::int64_t bytes) { respond(task(), 308, {{"range", "bytes=0-" + std::to_string(bytes - 1)}}); }
  std::string range() { return headerOf(task(), "Content-Range"); }
};

TEST_F(GoogleFile, GoesOnAfterTheLastByteThatTheServerNames) {
  begin();
  EXPECT_EQ(range(), "bytes 0-262143/600000");
  stored(43);
  EXPECT_EQ(range(), "bytes 43-262186/600000");
  EXPECT_TRUE(bodyOf(task()) == content.substr(43, 262'144));
  stored(524'288);
  EXPECT_EQ(range(), "bytes 524288-599999/600000");
  respond(task(), 201, {{"x-guploader-uploadid", "1"}}, R"({"id":"video"})");
  EXPECT_EQ(results().at(0).response.value_or(Response()).body, R"({"id":"video"})");
}

TEST_F(GoogleFile, AsksForTheOffsetAfterAKillAndNoRangeMeansNoBytes) {
  begin();
  stored(262'144);
  kill();
  open();
  EXPECT_EQ(range(), "bytes */600000");
  EXPECT_EQ(bodyOf(task()), "");
  respond(task(), 308);
  EXPECT_EQ(range(), "bytes 0-262143/600000");
}

TEST_F(GoogleFile, ALostLastAnswerIsMadeUpByTheQuestion) {
  begin("true");
  EXPECT_EQ(range(), "bytes 0-599999/600000");
  fail(task(), Failure::Network);
  expectRetry("it failed");
  respond(task(), 200, {}, R"({"kind":"storage#object","size":"600000"})");
  EXPECT_EQ(row("v").state, State::Completed);
}

TEST_F(GoogleFile, AnEmptyFileIsOneQuestion) {
  content = "";
  begin();
  EXPECT_EQ(range(), "bytes */0");
  respond(task(), 200, {{"x-guploader-uploadid", "1"}});
  EXPECT_EQ(row("v").state, State::Completed);
}

TEST_F(GoogleFile, NoStepIsEndedByAStrangersAnswer) {
  begin();
  expectStrangersIgnored();
  stored(524'288);
  respond(task(), 200);
  EXPECT_EQ(range(), "bytes */600000");
  respond(task(), 200, {{"content-type", "text/html"}}, "<html>Log in</html>");
  expectRetry("a web page");
}

TEST_F(GoogleFile, AnUnmarkedSuccessCountsOnlyForTheLastChunkAndThenTheQuestion) {
  begin("true");
  fail(task(), Failure::Network);
  expectRetry("it failed");
  respond(task(), 200, {}, R"({"error":"login required"})");
  expectRetry("does not show");
  EXPECT_EQ(range(), "bytes 0-599999/600000");
  respond(task(), 200);
  respond(task(), 200);
  EXPECT_EQ(row("v").state, State::Completed);
}

TEST_F(GoogleFile, WithoutTlsNoUnmarkedSuccessCounts) {
  upload(R"("url":"http://google.test/session","google":true)");
  for (const Time end = now + 1h; now < end; advance(1s)) {
    if (!wire.open.empty()) respond(task(), 200, {}, "{}");
  }
  EXPECT_EQ(row("v").state, State::Queued);
  EXPECT_LT(wire.made.size(), 40);
}

TEST_F(GoogleFile, ASuccessThatTheQuestionDeniesEarnsAWait) {
  begin();
  respond(task(), 200);
  respond(task(), 308);
  expectRetry("took no bytes");
}

TEST_F(GoogleFile, AnObjectWhoseHeaderNamesAnotherSizeIsAnError) {
  begin();
  respond(task(), 200, {{"x-guploader-uploadid", "1"}, {"x-goog-stored-content-length", "5"}});
  expectFailureWithBytesKept("the server stored 5 bytes");
}

TEST_F(GoogleFile, ASessionThatHasBegunTakesNoOtherFile) {
  begin();
  fail(task(), Failure::Network);
  content = "another file";
  EXPECT_THAT(refusalOf(R"("url":"https://google.test/session","google":true)"), HasSubstr("begun with another file"));
  EXPECT_EQ(refusalOf(R"("url":"https://google.test/second","google":true)"), "accepted");
}

TEST_F(GoogleFile, AnObjectOfAnotherSizeIsAnError) {
  begin();
  respond(task(), 200, {}, R"({"kind":"storage#object","size":"262144"})");
  expectFailureWithBytesKept("the server stored 262144 bytes, but the file has 600000");
}

TEST_F(GoogleFile, ARangePastTheEndIsAnError) {
  begin();
  stored(600'001);
  expectFailureWithBytesKept("the file has 600000 bytes");
}

TEST_F(GoogleFile, AServerThatTakesNothingIsNotHammered) {
  begin();
  for (const Time end = now + 1h; now < end; advance(1s)) {
    if (!wire.open.empty()) respond(task(), 308);
  }
  EXPECT_LT(wire.made.size(), 40);
}

TEST_F(GoogleFile, AnExpiredSessionParksAndANewOneStartsAtZero) {
  begin();
  stored(262'144);
  respond(task(), 410);
  EXPECT_EQ(row("v").state, State::AwaitingAuth);
  EXPECT_THAT(row("v").lastError.value_or(LastError()).message, HasSubstr("needs a new URL"));
  await(queue().updateUrls("v", {.url = "https://google.test/second"}));
  EXPECT_EQ(headerOf(task("/second"), "Content-Range"), "bytes 0-262143/600000");
}

TEST_F(GoogleFile, AChunkSizeThatGoogleForbidsIsRefused) {
  for (const std::string bytes : {"0", "-262144", "262145"}) {
    EXPECT_THAT(refusalOf(R"("google":{"chunkBytes":)" + bytes + '}'), HasSubstr("google.chunkBytes"));
  }
  EXPECT_THAT(refusalOf(R"("google":true,"tus":true)"), HasSubstr("google: cannot go with tus"));
}

}  // namespace
}  // namespace outbox::test
