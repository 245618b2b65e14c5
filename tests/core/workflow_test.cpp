// Requests that depend on others, on a played clock and transport.
#include <gmock/gmock.h>

#include "codec/json.h"
#include "support/rig.h"

namespace outbox::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

constexpr const char* kIdOfA = R"("inputs":{"{i}":{"from":"a","json":"/id"}})";
constexpr const char* kPut = R"({"id":"put","url":"{u}","inputs":{"{u}":{"from":"sign","json":"/url","renew":true}}})";

class Workflow : public testing::Test, public Rig {
 protected:
  /// The request "b", which takes {i} from "a".
  static std::string b(const std::string& fields) { return R"({"id":"b",)" + fields + ',' + kIdOfA + '}'; }
  Reply<std::vector<std::string>> batch(const std::vector<std::string>& lines) {
    std::vector<Request> requests(lines.size());
    std::ranges::transform(lines, requests.begin(), request);
    return queue().enqueueAll(requests);
  }
  void answer(const std::string& urlEnd, const std::string& body = "{}") { respond(task(urlEnd), 200, {}, body); }
  void acknowledgeAll() {
    for (const Result& result : results()) await(queue().acknowledge({result.eventId}));
  }
  std::vector<std::string> outcomes() {
    std::vector<std::string> found;
    for (const Result& result : results()) found.push_back(result.id + ':' + std::string(name(result.kind)));
    return found;
  }
  std::string file(const std::string& bytes) { return toJson(folder.write("photo", bytes)); }
  template <class T>
  std::string refusalOf(Reply<T> reply) try {
    await(std::move(reply));
    return "none";
  } catch (const Error& error) {
    return error.what();
  }
  std::string refusalOf(const std::string& json) { return refusalOf(queue().enqueue(request(json))); }
};

TEST_F(Workflow, ValuesKeepTheirTypeAndDigitsAndAreReplacedOnce) {
  enqueue(R"({"id":"a"})");
  enqueue(R"({"id":"b","url":"https://api.test/{i}/b?q={t}","headers":{"X":"<{t}>"},)"
          R"("data":{"{i}":"{i}","list":["#{i}\n","{t}"],"o":"{o}"},"inputs":{"{i}":{"from":"a","json":"/data/id"},)"
          R"("{t}":{"from":"a","header":"ETag"},"{o}":{"from":"a","json":"/a~1b/1"}}})");
  EXPECT_EQ(row("b").waitingFor, WaitingFor::Request);
  EXPECT_THAT(row("b").waitingOn, ElementsAre("a"));
  respond(task(), 201, {{"etag", R"("{i}&")"}},
          R"({"data": {"id": 12345678901234567890123}, "a/b": [0, {"x": 1.50}]})");
  EXPECT_EQ(task().url, "https://api.test/12345678901234567890123/b?q=%22%7Bi%7D%26%22");
  EXPECT_EQ(headerOf(task(), "X"), R"(<"{i}&">)");
  EXPECT_EQ(bodyOf(task()),
            R"({"{i}":12345678901234567890123,"list":["#12345678901234567890123\n","\"{i}&\""],"o":{"x":1.50}})");
  EXPECT_EQ(row("b").totalBytes, task().body->size());
}

TEST_F(Workflow, LargeDataAndAFormAreFilledToo) {
  const std::string padding(100'000, 'p');
  enqueue(R"({"id":"a"})");
  enqueue(b(R"("data":["{i}",")" + padding + R"({i}"])"));
  enqueue(R"({"id":"c","form":[{"fields":"F"},{"name":"file","path":)" + file("bytes") +
          R"(}],"inputs":{"F":{"from":"a","json":"/fields"}}})");
  answer("/a", R"({"id":7,"fields":{"key":"k","policy":5}})");
  EXPECT_EQ(bodyOf(task("/b")), "[7,\"" + padding + "7\"]");
  EXPECT_THAT(bodyOf(task("/c")), testing::ContainsRegex("\"key\"\r\n\r\nk\r\n.*\"policy\"\r\n\r\n5\r\n.*bytes"));
}

TEST_F(Workflow, AcknowledgingAndAKillStrandNothing) {
  await(batch({R"({"id":"c","after":["b"]})", b(R"("key":"later","url":"https://api.test/{i}")"), R"({"id":"a"})"}));
  await(queue().pause({{"later"}}));
  answer("/a", R"({"id":7})");
  acknowledgeAll();
  kill();
  enqueue(b(R"("key":"later","url":"https://api.test/{i}")"));
  await(queue().resume({{"later"}}));
  answer("/7");
  answer("/c");
  EXPECT_THAT(outcomes(), ElementsAre("b:completed", "c:completed"));
}

TEST_F(Workflow, AFailureHoldsTheChainUntilItsRetry) {
  await(batch({R"({"id":"a"})", R"({"id":"b","after":["a"]})", R"({"id":"c","after":["b"]})"}));
  respond(task(), 422);
  const Blockage blockage = row("c").blockedBy.value_or(Blockage());
  EXPECT_EQ(blockage.id + ' ' + blockage.message, "a HTTP 422");
  EXPECT_TRUE(await(queue().outlook()).idle());
  await(queue().retry("a"));
  EXPECT_FALSE(row("c").blockedBy);
  for (const char* id : {"/a", "/b", "/c"}) answer(id);
}

TEST_F(Workflow, CancelAndClearReachAllThatWaitEachWithAResult) {
  const std::vector<std::string> chain = {R"({"id":"a","key":"k"})", R"({"id":"b","after":["a"]})",
                                          R"({"id":"c","after":["a","b"]})"};
  await(batch(chain));
  await(queue().cancelAll());
  EXPECT_THAT(outcomes(), ElementsAre("a:cancelled", "b:cancelled", "c:cancelled"));
  EXPECT_THAT(refusalOf(queue().retry("b")), HasSubstr(R"("a" is cancelled)"));
  acknowledgeAll();
  await(batch(chain));
  await(queue().clear({{"k"}}));
  EXPECT_THAT(outcomes(), ElementsAre("b:cancelled", "c:cancelled"));
}

TEST_F(Workflow, AValueThatIsMissingOrDoesNotFitEndsTheRequestUnsent) {
  const std::vector<std::array<const char*, 3>> cases = {
      {R"("url":"https://api.test/{i}")", "{}", R"(the value at "/id" in the response to "a" is missing)"},
      {R"("url":"https://api.test/{i}")", "<html>", "not JSON"},
      {R"("url":"https://api.test/{i}")", R"({"id":null})", "is null"},
      {R"("url":"https://api.test/{i}")", R"({"id":""})", "empty"},
      {R"("url":"https://api.test/.{i}/x")", R"({"id":"."})", "dots"},
      {R"("url":"https://api.test/{i}")", R"({"id":"../x"})", "climb"},
      {R"("url":"{i}")", R"({"id":"http://bucket.test/"})", "from an https answer"},
      {R"("url":"{i}")", R"({"id":"file:///x"})", "is not a URL"},
      {R"("headers":{"X":"{i}"})", R"({"id":"a\r\nY: b"})", "cannot go into a header"},
      {R"("form":[{"fields":"{i}"}])", R"({"id":[]})", "not an object"},
  };
  for (const auto& [fields, body, message] : cases) {
    await(batch({R"({"id":"a"})", b(fields)}));
    answer("/a", body);
    await(queue().retry("b"));
    const RequestError error = results().at(2).error.value_or(RequestError());
    EXPECT_EQ(error.kind, ErrorKind::Input);
    EXPECT_THAT(error.message, HasSubstr(message));
    EXPECT_THAT(wire.open, IsEmpty());
    await(queue().clear());
  }
}

TEST_F(Workflow, BadOnesAreRefusedByName) {
  enqueue(R"({"id":"a"})");
  EXPECT_THAT(refusalOf(R"({"after":["z"]})"), HasSubstr(R"("z" is unknown)"));
  EXPECT_THAT(refusalOf(b(R"("data":{"{i}":1})")), HasSubstr(R"(inputs["{i}"]: is not used)"));
  EXPECT_THAT(refusalOf(b(R"("url":"https://{i}.test/")")), HasSubstr("whole URL"));
  EXPECT_THAT(refusalOf(b(R"("url":"https://api.test{i}")")), HasSubstr("whole URL"));
  EXPECT_THAT(refusalOf(b(R"("url":"https://api.test/%2{i}")")), HasSubstr("escape"));
  EXPECT_THAT(refusalOf(R"({"form":[{"fields":"x"}]})"), HasSubstr("form[0].fields"));
  EXPECT_THAT(refusalOf(R"({"data":"data","inputs":{"data":{"from":"a","json":"id"}}})"), HasSubstr("JSON Pointer"));
  EXPECT_THAT(queue().rows(), SizeIs(1));
}

TEST_F(Workflow, ACycleIsRefusedThoughAMemberWouldFailAtOnceAndLeaveItsLane) {
  enqueue(R"({"id":"a"})");
  answer("/a", "{}");
  const std::string lacksItsInput = b(R"("url":"https://api.test/{i}","lane":"l","continueOnError":true)");
  EXPECT_THAT(refusalOf(batch({R"({"id":"first","after":["b"],"lane":"l"})", lacksItsInput})), HasSubstr("cycle"));
  EXPECT_THAT(outcomes(), ElementsAre("a:completed"));
}

TEST_F(Workflow, ACycleIsRefusedAndChangesNothing) {
  options.start = false;
  await(batch({R"({"id":"a"})", R"({"id":"b","after":["a"],"lane":"l"})"}));
  states.clear();
  auto innocent = queue().enqueue(request(R"({"id":"c"})"));
  EXPECT_THAT(refusalOf(R"({"id":"a","after":["b"]})"), HasSubstr("cycle"));
  EXPECT_THAT(refusalOf(R"({"id":"a","lane":"l"})"), HasSubstr("cycle"));
  EXPECT_THAT(refusalOf(batch({R"({"id":"x","after":["y"]})", R"({"id":"y","after":["x"]})"})), HasSubstr("cycle"));
  EXPECT_EQ(await(innocent), "c");
  EXPECT_THAT(states, ElementsAre("c:queued"));
  (void)queue().run();
  settle();
  answer("/a");
  answer("/b");
}

TEST_F(Workflow, ARetryThatItsLaneWaitsForRunsOutsideIt) {
  await(batch({R"({"id":"a","lane":"l","continueOnError":true})", R"({"id":"b","lane":"l","after":["a"]})"}));
  respond(task(), 422);
  await(queue().retry("a"));
  answer("/a");
  answer("/b");
}

TEST_F(Workflow, ABatchIsStoredWholeOrNotAtAll) {
  const std::string photo = R"({"id":"p","fileMode":"move","file":)" + file("bytes") + '}';
  EXPECT_THAT(refusalOf(batch({R"({"id":"a"})", photo, R"({"file":"/no/such"})"})), HasSubstr("requests[2]: file"));
  EXPECT_THAT(refusalOf(batch({photo, photo})), HasSubstr("twice"));
  EXPECT_THAT(queue().rows(), IsEmpty());
  EXPECT_THAT(filesBelow(folder / "queue/outbox-bodies"), IsEmpty());
  EXPECT_THAT(await(batch({R"({"id":"a"})", photo})), ElementsAre("a", "p"));
  EXPECT_EQ(bodyOf(task("/p")), "bytes");
}

TEST_F(Workflow, NothingOvertakesACopyThatItDependsOnOrThatNeedsIt) {
  enqueue(R"({"id":"a"})");
  holdJobs = true;
  auto photo = queue().enqueue(request(b(R"("url":"https://api.test/{i}","file":)" + file("bytes"))));
  auto submit = queue().enqueue(request(R"({"id":"c","after":["b"]})"));
  answer("/a", R"({"id":7})");
  auto acknowledged = queue().acknowledge({results().at(0).eventId});
  settle();
  holdJobs = false;
  await(acknowledged);
  EXPECT_EQ(await(photo) + await(submit), "bc");
  EXPECT_THAT(openNames(), ElementsAre("7"));
}

TEST_F(Workflow, AKeptResponseServesLaterEnqueuesForItsTime) {
  enqueue(R"({"id":"a","keepResponseMs":60000})");
  answer("/a", R"({"id":7})");
  acknowledgeAll();
  kill();
  advance(59s);
  enqueue(b(R"("url":"https://api.test/{i}")"));
  answer("/7");
  advance(1s);
  EXPECT_THAT(refusalOf(R"({"after":["a"]})"), HasSubstr("keepResponseMs"));
}

TEST_F(Workflow, AWholeUrlGetsNoSharedHeadersUnasked) {
  const Defaults defaults{.headers = {{"Authorization", "{i}"}}};
  enqueue(R"({"id":"a"})");
  await(queue().enqueue(request(b(R"("url":"{i}")")), defaults));
  await(queue().enqueue(request(R"({"url":"{i}","sharedHeaders":true,)" + std::string(kIdOfA) + '}'), defaults));
  EXPECT_THAT(await(queue().origins()), ElementsAre("https://api.test"));
  answer("/a", R"({"id":"https://bucket.test/a%2Fb/../c?s=%7e+"})");
  EXPECT_EQ(wire.open.at(0).url, "https://bucket.test/a%2Fb/../c?s=%7e+");
  EXPECT_EQ(headerOf(wire.open.at(0), "Authorization"), "");
  EXPECT_EQ(headerOf(wire.open.at(1), "Authorization"), "{i}");
}

TEST_F(Workflow, AnExpiredSignatureIsRenewedAndThoseNotYetSentTakeTheFreshValues) {
  await(batch({R"({"id":"sign","lane":"l"})", R"({"lane":"l",)" + std::string(kPut + 1),
               R"({"id":"confirm","data":"{k}","after":["put"],"inputs":{"{k}":{"from":"sign","json":"/key"}}})"}));
  answer("/sign", R"({"url":"https://bucket.test/1","key":1})");
  acknowledgeAll();
  EXPECT_THAT(queue().rows(), SizeIs(2));
  const Task first = task("/1");
  respond(first, 403);
  answer("/sign", R"({"url":"https://bucket.test/2","key":2})");
  acknowledgeAll();
  EXPECT_NE(headerOf(task("/2"), "Idempotency-Key"), headerOf(first, "Idempotency-Key"));
  respond(first, 200);
  answer("/2");
  EXPECT_EQ(bodyOf(task("/confirm")), "2");
  answer("/confirm");
  EXPECT_THAT(outcomes(), ElementsAre("put:completed", "confirm:completed"));
  acknowledgeAll();
  kill();
  EXPECT_EQ(readFile(folder / "queue/outbox.db").find("bucket.test"), std::string::npos);
}

TEST_F(Workflow, AfterThreeRenewalsItParks) {
  await(batch({R"({"id":"sign"})", kPut}));
  for (int round = 0; round < 4; ++round) {
    answer("/sign", R"({"url":"https://bucket.test/1"})");
    respond(task("/1"), 403);
  }
  EXPECT_EQ(row("put").state, State::AwaitingAuth);
  EXPECT_THAT(outcomes(), AllOf(SizeIs(4), testing::Each("sign:completed")));
}

TEST_F(Workflow, UploadsOfOneSignatureShareItsRounds) {
  std::vector<std::string> lines = {R"({"id":"sign"})"};
  for (int n = 0; n < 20; ++n) {
    lines.push_back(R"({"url":"{u}","id":"p)" + toJson(n) +
                    R"(","inputs":{"{u}":{"from":"sign","json":"","renew":true}}})");
  }
  await(batch(lines));
  for (int round = 0; round < 4; ++round) {
    answer("/sign", R"("https://bucket.test/)" + toJson(round) + '"');
    const Task slower = wire.open.at(1);
    respond(wire.open.at(0), 403);
    respond(slower, 403);
  }
  while (!wire.open.empty()) respond(wire.open.at(0), 403);
  EXPECT_THAT(results(), SizeIs(4));
  EXPECT_THAT(queue().rows({.states = {State::AwaitingAuth}}), SizeIs(20));
  await(queue().retry("p7"));
  respond(task("/3"), 403);
  answer("/sign", R"("https://bucket.test/4")");
  EXPECT_THAT(openNames(), ElementsAre("4", "4", "4", "4"));
}

TEST_F(Workflow, ASourceThatIsKeptForRenewalTakesNewHeaders) {
  await(batch({R"({"id":"sign"})", kPut}));
  answer("/sign", R"({"url":"https://bucket.test/1"})");
  acknowledgeAll();
  await(queue().updateHeaders({{"Authorization", "new"}}));
  respond(task("/1"), 403);
  EXPECT_EQ(headerOf(task("/sign"), "Authorization"), "new");
}

TEST_F(Workflow, OneThatIsSubmittedAgainIsNotSplitOverTwoObjects) {
  const std::vector<std::string> lines = {R"({"id":"c","after":["b"]})", b(R"("url":"https://api.test/{i}")"),
                                          R"({"id":"a"})"};
  for (const bool asBatch : {true, false}) {
    await(batch(lines));
    answer("/a", R"({"id":7})");
    acknowledgeAll();
    respond(task("/7"), 422);
    kill();
    if (asBatch) {
      await(batch(lines));
    } else {
      enqueue(lines[2]);
      enqueue(lines[1]);
    }
    answer("/a", R"({"id":8})");
    answer("/8");
    answer("/c");
    await(queue().clear());
  }
}

TEST_F(Workflow, ACancelPassesThroughAFailedRequest) {
  await(
      batch({R"({"id":"a"})", R"({"id":"b","after":["a"],"expiresAt":1700000000000})", R"({"id":"c","after":["b"]})"}));
  await(queue().cancel("a"));
  EXPECT_THAT(outcomes(), ElementsAre("b:error", "a:cancelled", "c:cancelled"));
}

TEST_F(Workflow, ARenewedUploadInPartsStartsAnew) {
  await(batch({R"({"id":"sign"})",
               R"({"file":)" + file("abcd") +
                   R"(,"parts":[{"url":"A","range":{"start":0,"end":2}},{"url":"B","range":{"start":2,"end":4}}],)"
                   R"("complete":{"format":"s3","url":"C"},"inputs":{"A":{"from":"sign","json":"/0","renew":true},)"
                   R"("B":{"from":"sign","json":"/1"},"C":{"from":"sign","json":"/2"}}})"}));
  answer("/sign", R"(["https://s3.test/a1","https://s3.test/b1","https://s3.test/c1"])");
  respond(task("/a1"), 200, {{"etag", "old"}});
  respond(task("/b1"), 403);
  answer("/sign", R"(["https://s3.test/a2","https://s3.test/b2","https://s3.test/c2"])");
  respond(task("/a2"), 200, {{"etag", "x"}});
  respond(task("/b2"), 200, {{"etag", "y"}});
  EXPECT_THAT(bodyOf(task("/c2")), AllOf(HasSubstr("<ETag>x<"), HasSubstr("<ETag>y<")));
}

TEST_F(Workflow, ARequestThatExpiredWhileItWaitedCanBeRetriedWithItsValues) {
  await(batch({R"({"id":"a"})", b(R"("url":"https://api.test/{i}","expiresAt":)" + toJson(now + 1min))}));
  advance(1min);
  answer("/a", R"({"id":7})");
  acknowledgeAll();
  EXPECT_EQ(row("b").state, State::Error);
  await(queue().retry("b"));
  answer("/7");
}

}  // namespace
}  // namespace outbox::test
