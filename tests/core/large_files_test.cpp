// tus, S3's completion and updateUrls, against the answers that real servers seldom give.
#include <gmock/gmock.h>

#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LargeFile : public testing::Test, public Rig {
 protected:
  /// Moves a file of ten bytes into the queue.
  void upload(const std::string& fields) {
    enqueue(R"({"id":"v","fileMode":"move","file":")" + folder.write("video", "0123456789") + "\"," + fields + '}');
  }

  void expectFailureWithBytesKept(const std::string& cause) {
    EXPECT_THAT(results().at(0).error.value_or(RequestError()).message, HasSubstr(cause));
    const auto kept = filesBelow(folder / "queue/outbox-bodies");
    ASSERT_EQ(kept.size(), 1);
    EXPECT_EQ(readFile(kept[0]), "0123456789");
  }
};

class TusFile : public LargeFile {
 protected:
  void create() {
    upload(R"("url":"https://tus.test/files/","tus":true,"headers":{"Authorization":"old"})");
    respond(task(), 201, {{"location", "u1"}});
  }
};

TEST_F(TusFile, AsksForTheOffsetAfterAnyStopAndSendsOnlyTheRest) {
  create();
  EXPECT_EQ(task().url, "https://tus.test/files/u1");
  kill();
  open();
  EXPECT_EQ(task().method, "HEAD");
  respond(task(), 200, {{"upload-offset", "4"}, {"upload-length", "10"}});
  EXPECT_EQ(headerOf(task(), "Upload-Offset"), "4");
  EXPECT_EQ(bodyOf(task()), "456789");
  EXPECT_EQ(row("v").bytesSent, 4);
  respond(task(), 204, {{"upload-offset", "10"}});
  EXPECT_EQ(results().at(0).response.value_or(Response()).headers.at("location"), "https://tus.test/files/u1");
}

TEST_F(TusFile, ALostLastAnswerIsMadeUpByTheOffset) {
  create();
  fail(task(), Failure::Network);
  advance(2s);
  respond(task(), 200, {{"upload-offset", "10"}});
  EXPECT_EQ(row("v").state, State::Completed);
}

TEST_F(TusFile, A401ParksItAndItGoesOnWithTheNewToken) {
  create();
  respond(task(), 401);
  await(queue().updateHeaders({{"Authorization", "new"}}));
  EXPECT_EQ(task().method, "HEAD");
  EXPECT_EQ(headerOf(task(), "Authorization"), "new");
}

TEST_F(TusFile, AForgottenUploadIsCreatedAnewUnderAnotherKey) {
  create();
  respond(task(), 410);
  advance(2s);
  EXPECT_EQ(task().method, "POST");
  EXPECT_NE(headerOf(task(), "Idempotency-Key"), headerOf(wire.made[0], "Idempotency-Key"));
}

TEST_F(TusFile, AServerThatTakesNothingOrForgetsEverythingIsNotHammered) {
  create();
  for (const Time end = now + 1h; now < end; advance(1s)) {
    if (wire.open.empty()) continue;
    const bool forgets = task().method == "PATCH" && wire.made.size() % 2 == 0;
    respond(task(), forgets ? 404 : 200, {{"upload-offset", "0"}, {"location", "u2"}});
  }
  EXPECT_LT(wire.made.size(), 40);
}

TEST_F(TusFile, NoLocationIsAnError) {
  upload(R"("url":"https://tus.test/files/","tus":true)");
  respond(task(), 201);
  expectFailureWithBytesKept("no Location");
}

TEST_F(TusFile, ALocationThatDropsTlsIsAnError) {
  upload(R"("url":"https://tus.test/files/","tus":true)");
  respond(task(), 201, {{"location", "http://tus.test/files/u1"}});
  expectFailureWithBytesKept("https to http");
}

TEST_F(TusFile, AnOffsetPastTheEndIsAnErrorAndARetryStartsAnew) {
  create();
  respond(task(), 204, {{"upload-offset", "11"}});
  expectFailureWithBytesKept("Upload-Offset is 11, but the file has 10 bytes");
  await(queue().retry("v"));
  EXPECT_EQ(task().method, "POST");
}

TEST_F(TusFile, AnOffsetThatIsNoNumberIsAnError) {
  create();
  respond(task(), 204, {{"upload-offset", "-1"}});
  expectFailureWithBytesKept("no valid Upload-Offset");
}

TEST_F(TusFile, NoHeaderFollowsACreationThatWasRedirectedToAnotherOrigin) {
  upload(R"("url":"https://tus.test/files/","tus":true,"headers":{"Authorization":"old"})");
  respond(task(), 307, {{"location", "https://other.test/files/"}});
  respond(task(), 201, {{"location", "u1"}});
  EXPECT_EQ(task().url, "https://other.test/files/u1");
  EXPECT_EQ(headerOf(task(), "Authorization"), "");
}

TEST_F(TusFile, ANewUrlStartsAnewOnlyIfTheUploadWasRefusedOrMovesToAnotherOrigin) {
  create();
  await(queue().updateUrls("v", {.url = "https://tus.test/second/"}));
  EXPECT_EQ(task().method, "PATCH");
  while (row("v").state != State::AwaitingAuth) respond(task(), 403);
  await(queue().updateUrls("v", {.url = "https://tus.test/third/"}));
  respond(task("/third/"), 201, {{"location", "u2"}});
  await(queue().updateUrls("v", {.url = "https://other.test/fourth/"}));
  EXPECT_EQ(task().url, "https://other.test/fourth/");
}

class S3File : public LargeFile {
 protected:
  void begin() {
    upload(R"("parts":[{"url":"https://s3.test/1","range":{"start":0,"end":6}},
                       {"url":"https://s3.test/2","range":{"start":6,"end":10}}],
              "complete":{"format":"s3","url":"https://s3.test/done"},
              "retry":{"park":[{"status":400,"bodyIncludes":"ExpiredToken"}]})");
  }

  void sendParts() {
    begin();
    respond(task("/2"), 200, {{"etag", R"("b&")"}});
    respond(task("/1"), 200, {{"etag", R"("a")"}});
  }
};

TEST_F(S3File, TheCompletionListsEachETagInOrderAlsoAfterAKill) {
  sendParts();
  kill();
  open();
  EXPECT_THAT(bodyOf(task("/done")), HasSubstr(R"(<Part><PartNumber>1</PartNumber><ETag>"a"</ETag></Part>)"
                                               R"(<Part><PartNumber>2</PartNumber><ETag>"b&#38;"</ETag></Part>)"));
  EXPECT_THAT(results(), IsEmpty());
  respond(task(), 200, {}, "<CompleteMultipartUploadResult/>");
  EXPECT_EQ(results().at(0).parts.at(1).etag, R"("b&")");
}

TEST_F(S3File, AnErrorInsideA200RetriesOrFailsByItsCode) {
  sendParts();
  for (const char* temporary : {"<?xml version='1.0'?>\n <Error><Code>InternalError</Code></Error>", "<?xml ?>\n  "}) {
    respond(task("/done"), 200, {}, temporary);
    EXPECT_EQ(row("v").state, State::Queued);
    advance(5s);
  }
  report(task("/done"), {.response = Response{200, {}, "", true}});
  advance(10s);
  respond(task("/done"), 200, {}, "<Error><Code>InvalidPart</Code></Error>");
  expectFailureWithBytesKept("InvalidPart");
}

TEST_F(S3File, A400RequestTimeoutIsRetried) {
  begin();
  respond(task("/1"), 200, {{"etag", "a"}});
  respond(task("/2"), 400, {}, "<Error><Code>RequestTimeout</Code></Error>");
  advance(2s);
  EXPECT_THAT(openNames(), ElementsAre("2"));
}

TEST_F(S3File, APartWithNoETagIsAnError) {
  begin();
  respond(task("/2"), 200);
  expectFailureWithBytesKept("no ETag");
  EXPECT_EQ(results().at(0).error.value_or(RequestError()).partIndex, 1);
}

TEST_F(S3File, AnExpiredSignatureParksUntilUpdateUrlsAndPartsAreKept) {
  begin();
  respond(task("/1"), 200, {{"etag", "a"}});
  respond(task("/2"), 400, {}, "<Error><Code>ExpiredToken</Code></Error>");
  EXPECT_EQ(row("v").state, State::AwaitingAuth);
  await(queue().updateUrls(
      "v", {.parts = {{"https://s3.test/fresh", Range{6, 10}}}, .completeUrl = "https://s3.test/fresh-done"}));
  EXPECT_THAT(openNames(), ElementsAre("fresh"));
  EXPECT_EQ(bodyOf(task()), "6789");
  respond(task(), 200, {{"etag", "b"}});
  EXPECT_THAT(openNames(), ElementsAre("fresh-done"));
}

TEST_F(S3File, HeadersForOneOriginReachOnlyItsUrls) {
  sendParts();
  respond(task(), 401);
  await(queue().updateUrls("v", {.completeUrl = "https://api.test/done"}));
  respond(task(), 401);
  EXPECT_THAT(await(queue().origins()), ElementsAre("https://api.test", "https://s3.test"));
  await(queue().updateHeaders({{"For-Api", "1"}}, {.origin = "https://api.test"}));
  respond(task(), 401);
  await(queue().updateHeaders({{"For-S3", "2"}}, {.origin = "https://s3.test"}));
  EXPECT_EQ(headerOf(task(), "For-Api") + headerOf(task(), "For-S3"), "1");
}

TEST_F(S3File, ACompletionCallMakesItAnotherBody) {
  const std::string parts = R"("parts":[{"url":"https://s3.test/1","range":{"start":0,"end":10}}],"method":"PUT")";
  const std::string file = R"({"id":"v","file":")" + folder.write("video", "0123456789") + "\",";
  enqueue(file + parts + '}');
  respond(task(), 200);
  enqueue(file + parts + R"(,"complete":{"format":"s3","url":"https://s3.test/done"}})");
  EXPECT_EQ(row("v").state, State::Running);
}

TEST_F(S3File, UrlsThatDoNotFitAreRefusedWhole) {
  begin();
  const auto refusal = [&](const UrlUpdate& update) -> std::string {
    try {
      await(queue().updateUrls("v", update));
    } catch (const Error& error) {
      return error.what();
    }
    return "accepted";
  };
  EXPECT_THAT(refusal({.parts = {{"https://s3.test/x"}}}), HasSubstr("has 2 parts"));
  EXPECT_THAT(refusal({.parts = {{"https://s3.test/x", Range{0, 6}}, {"https://s3.test/y", Range{6, 9}}}}),
              HasSubstr("parts[1].range"));
  EXPECT_THAT(refusal({.url = "https://s3.test/x"}), HasSubstr("sent in parts"));
  close();
  open();
  EXPECT_THAT(openNames(), ElementsAre("1", "2"));
}

}  // namespace
}  // namespace outbox::test
